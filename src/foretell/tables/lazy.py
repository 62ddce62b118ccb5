"""A Polars query, read batch by batch. Large files come this way too."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import polars as pl

from foretell.errors import InputError
from foretell.tables.base import HEAD_ROWS, Extension, Source, added_columns
from foretell.tables.convert import Judge
from foretell.tables.memory import attach_to_polars, polars_table
from foretell.tables.names import find_all, unused
from foretell.tables.progress import with_progress
from foretell.tables.reading import Conventions, Reading, choose_reading
from foretell.tables.table import Table, row_number

_SAMPLE_CELLS, _TOP_COLUMNS = 20_000, 50
BATCH_CELLS = 2_000_000
# Polars computes added columns on its own thread, where Ctrl-C takes effect only between batches.
_EXTENDED_ROWS = 65_536


@contextmanager
def reporting(what: str) -> Iterator[None]:
    """Turn a reader's failure into one line about `what`."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        if isinstance(error, BrokenPipeError):
            raise
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"cannot read {what}: {cause[:300]}") from None


class LazySource(Source):
    lazy = True

    def __init__(
        self,
        query: pl.LazyFrame,
        conventions: Conventions,
        what: str = "the lazy table",
        place: Callable[[int], str] = row_number,
    ) -> None:
        self._query = query
        self._conventions = conventions
        self._what = what
        self._place = place
        self._readings: dict[str, Reading] = {}
        self._top: dict[int, pl.DataFrame] = {}
        with reporting(what):
            self._schema = query.collect_schema()
        self.columns = tuple(self._schema)

    def _run(self, query: pl.LazyFrame) -> pl.DataFrame:
        with reporting(self._what):
            return query.collect(engine="streaming")

    @cached_property
    def height(self) -> int:
        return self._run(self._query.select(pl.len())).item()

    def _reading(self, name: str) -> Reading:
        """Judge a text column once, so that every batch reads it alike."""
        if name not in self._readings:
            self._readings[name] = choose_reading(self._first_cells(name, _SAMPLE_CELLS), self._conventions)
        return self._readings[name]

    def _first_cells(self, name: str, count: int) -> pl.Series:
        if self._conventions.from_file and not (cells := self._top_of(name, count)).has_nulls():
            return cells
        return self._run(self._query.select(pl.nth(self.columns.index(name))).drop_nulls().head(count)).to_series()

    def _top_of(self, name: str, count: int) -> pl.Series:
        """Reading the top of a file costs much the same for many columns as for one."""
        run, place = divmod(self.columns.index(name), _TOP_COLUMNS)
        if run not in self._top:
            columns = list(range(len(self.columns))[run * _TOP_COLUMNS :][:_TOP_COLUMNS])
            self._top = {run: self._run(self._query.select(pl.nth(columns)).head(count))}
        return self._top[run].to_series(place)

    def _judge(self, name: str) -> Judge:
        return lambda _: self._reading(name)

    def _table(self, frame: pl.DataFrame, start: int = 0) -> Table:
        return polars_table(frame, self._judge, lambda position: self._place(start + position))

    def _select(self, columns: Iterable[str] | None) -> pl.LazyFrame:
        names = self.columns if columns is None else find_all(columns, self.columns).values()
        # By position, since Polars takes some names for patterns. One column always stays, to carry the height.
        return self._query.select(pl.nth([self.columns.index(name) for name in names] or [0]))

    def collect(self, columns: Iterable[str] | None = None) -> Table:
        return self._table(self._run(self._select(columns)))

    def head(self, columns: Iterable[str]) -> Table:
        return self._table(self._run(self._select(columns).head(HEAD_ROWS)))

    def _batches(self, query: pl.LazyFrame, most_rows: int = BATCH_CELLS) -> Iterator[tuple[pl.DataFrame, int]]:
        start, size = 0, min(max(BATCH_CELLS // max(len(query.collect_schema()), 1), 1), most_rows)
        with reporting(self._what):
            for frame in with_progress(query.collect_batches(chunk_size=size), self._what):
                if frame.height:
                    yield frame, start
                start += frame.height
        if not start:
            yield pl.DataFrame(schema=query.collect_schema()), 0

    def map[T](self, function: Callable[[Table], T], columns: Iterable[str]) -> Iterator[T]:
        return (function(self._table(frame.rechunk(), start)) for frame, start in self._batches(self._select(columns)))

    def _output_types(self) -> dict[str, Any]:
        """The text columns of a file that hold plain numbers from top to bottom."""
        if not self._conventions.from_file:
            return {}
        kinds = {name: {pl.Int64, pl.Float64} for name in self.columns if self._reading(name).kind == "number"}
        for frame, start in self._batches(self._select(kinds)) if kinds else ():
            table = self._table(frame, start)
            for name in kinds:
                found = table.column(name).for_output().dtype
                kinds[name] &= {found, pl.Float64} if found.is_numeric() else set()
        return {name: pl.Int64 if pl.Int64 in kind else pl.Float64 for name, kind in kinds.items() if kind}

    def with_columns(self, function: Extension, names: Sequence[str]) -> pl.LazyFrame:
        from polars.io.plugins import register_io_source

        types = self._output_types()
        schema = {**self._schema, **types, **dict.fromkeys(unused(names, self.columns), pl.Float64)}

        def produce(wanted: Any, predicate: pl.Expr | None, limit: int | None, _: int | None) -> Iterator[pl.DataFrame]:
            for frame, start in self._batches(
                self._query if limit is None else self._query.head(limit), _EXTENDED_ROWS
            ):
                table = self._table(frame, start)
                typed = [table.column(name).typed.cast(kind).alias(name) for name, kind in types.items()]
                result = attach_to_polars(frame.with_columns(typed), added_columns(function, names, table))
                result = result if predicate is None else result.filter(predicate)
                yield result if wanted is None else result[wanted]

        return register_io_source(produce, schema=schema)
