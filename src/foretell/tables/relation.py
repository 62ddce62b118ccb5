"""A DuckDB relation. Its connection allows one open result, so no query may be left half read."""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from foretell.tables.base import HEAD_ROWS
from foretell.tables.lazy import BATCH_CELLS, LazySource
from foretell.tables.names import find_all
from foretell.tables.reading import Conventions
from foretell.tables.table import Table


class RelationSource(LazySource):
    """Polars stops reading once it has the first rows, so those come from DuckDB itself."""

    def __init__(self, relation: Any, conventions: Conventions) -> None:
        super().__init__(relation.pl(lazy=True), conventions, "the DuckDB relation")
        self._relation = relation

    def _first_cells(self, name: str, count: int) -> pl.Series:
        # By position, so that a column's name is never part of a query.
        column = f"#{self.columns.index(name) + 1}"
        return self._relation.filter(f"{column} IS NOT NULL").project(column).limit(count).pl().to_series()

    def head(self, columns: Iterable[str]) -> Table:
        places = [self.columns.index(name) for name in find_all(columns, self.columns).values()]
        return self._table(self._relation.limit(HEAD_ROWS).pl().select(pl.nth(places or [0])))

    def _batches(self, query: pl.LazyFrame, most_rows: int = BATCH_CELLS) -> Iterator[tuple[pl.DataFrame, int]]:
        # Judging a text column takes a query of its own, which cannot start in the middle of this one.
        for name, dtype in query.collect_schema().items():
            if dtype == pl.String:
                self._reading(name)
        return super()._batches(query, most_rows)
