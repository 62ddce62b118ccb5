"""Several tables or sources as one, matched by column name."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import polars as pl

from foretell.errors import InputError
from foretell.tables.base import Extension, Source
from foretell.tables.column import Column
from foretell.tables.memory import MemorySource
from foretell.tables.names import candidates
from foretell.tables.reading import Reading
from foretell.tables.table import Table
from foretell.tables.text_column import TextColumn


def concat_sources(sources: Sequence[Source]) -> Source:
    """Return the rows of each source in turn, with the columns that all of them have."""
    if any(source.lazy for source in sources):
        return _LazyStack(sources)
    return MemorySource(concat_tables([source.collect() for source in sources]), frames=sources[0].frames)


def _shared(parts: Sequence[Table] | Sequence[Source]) -> tuple[str, ...]:
    return tuple(name for name in parts[0].columns if all(candidates(name, part.columns) for part in parts))


def concat_tables(tables: Sequence[Table]) -> Table:
    return Table(_shared(tables), sum(map(len, tables)), partial(_concat_columns, tables), partial(_place, tables))


def _place(tables: Sequence[Table], position: int) -> str:
    for table in tables:
        if position < len(table):
            break
        position -= len(table)
    return table.place(position)


def _concat_columns(tables: Sequence[Table], name: str) -> Column:
    columns = [table.column(name) for table in tables]
    filled = [column for column in columns if column.series.count()] or columns[:1]
    if len({column.is_date for column in filled}) > 1:
        raise InputError(f"column {name!r} holds dates in some of the tables but not in others; make them alike")
    is_numeric = all(column.is_numeric for column in filled)
    # Each table has its own decimal mark, so text that stands for numbers is read before it is joined.
    series = concat_series([column.typed if is_numeric else column.series for column in columns])
    if series.dtype == pl.String:
        from_file = all(column.is_typed_by_hand for column in columns)
        return TextColumn(series, Reading("number" if is_numeric else "text", from_file))
    return Column(series, categorical=not is_numeric)


def concat_series(parts: Sequence[pl.Series]) -> pl.Series:
    """Join series of any types. Beside text, numbers become text, and 3.0 becomes "3"."""
    if any(part.dtype == pl.String and part.count() for part in parts):
        return pl.concat(map(_as_text, parts))
    series = pl.concat([_comparable(part).to_frame("values") for part in parts], how="vertical_relaxed").to_series()
    return series.cast(pl.Float64) if series.dtype == pl.Null else series


def _as_text(series: pl.Series) -> pl.Series:
    text = series.cast(pl.String)
    return text.str.strip_suffix(".0") if series.dtype.is_float() else text


def _comparable(series: pl.Series) -> pl.Series:
    if not series.count():
        return pl.Series([None] * len(series))
    return series.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if series.dtype == pl.Datetime else series


class _LazyStack(Source):
    lazy = True

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = tuple(sources)
        self.columns = _shared(sources)
        self.frames = sources[0].frames

    @property
    def height(self) -> int:
        return sum(source.height for source in self._sources)

    def collect(self, columns: Iterable[str] | None = None) -> Table:
        names = self.columns if columns is None else tuple(columns)
        return concat_tables([source.collect(names) for source in self._sources])

    def head(self, columns: Iterable[str]) -> Table:
        return self._sources[0].head(columns)

    def map[T](self, function: Callable[[Table], T], columns: Iterable[str]) -> Iterator[T]:
        names = tuple(columns)
        for source in self._sources:
            yield from source.map(function, names)

    def with_columns(self, function: Extension, names: Sequence[str]) -> Any:
        if any(source.frames != Source.frames for source in self._sources):
            return MemorySource(self.collect()).with_columns(function, names)
        parts = [source.with_columns(function, names).lazy() for source in self._sources]
        return pl.concat(parts, how="diagonal_relaxed", parallel=False)
