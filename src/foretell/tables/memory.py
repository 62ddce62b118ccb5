"""Sources that are already in memory: data frames and small files."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from foretell.errors import InputError
from foretell.tables.base import Extension, Frames, Source, added_columns
from foretell.tables.column import Column
from foretell.tables.convert import Judge, from_pandas, from_polars
from foretell.tables.reading import Conventions, choose_reading
from foretell.tables.table import Table, row_number

type Attach = Callable[[dict[str, np.ndarray]], Any]


class MemorySource(Source):
    """One batch. `attach` adds columns to the user's own table; without it the result is made from `table`."""

    def __init__(self, table: Table, attach: Attach | None = None, frames: Frames = Source.frames) -> None:
        self._table = table
        self._attach = attach or partial(_attach_to_table, table)
        self.columns = table.columns
        self.hint = table.hint
        self.frames = frames

    @property
    def height(self) -> int:
        return len(self._table)

    def collect(self, columns: Iterable[str] | None = None) -> Table:
        return self._table if columns is None else self._table.select(columns)

    def with_columns(self, function: Extension, names: Sequence[str]) -> Any:
        return self._attach(added_columns(function, names, self._table))


def attach_to_polars(frame: pl.DataFrame, added: dict[str, np.ndarray]) -> pl.DataFrame:
    return pl.DataFrame([*frame.get_columns(), *(pl.Series(name, values) for name, values in added.items())])


def _attach_to_table(table: Table, added: dict[str, np.ndarray]) -> pl.DataFrame:
    return attach_to_polars(table.for_output(), added)


def judge_by(conventions: Conventions, _name: str = "") -> Judge:
    """In memory, every column is judged by all its own cells."""
    return partial(choose_reading, conventions=conventions)


def polars_table(
    frame: pl.DataFrame, judge_of: Callable[[str], Judge], place: Callable[[int], str] = row_number
) -> Table:
    return Table(frame.columns, frame.height, partial(_polars_column, frame, judge_of), place)


def _polars_column(frame: pl.DataFrame, judge_of: Callable[[str], Judge], name: str) -> Column:
    return from_polars(frame[name], name, judge_of(name))


def pandas_table(frame: Any, judge_of: Callable[[str], Judge], place: Callable[[int], str] = row_number) -> Table:
    labels = frame.columns.tolist()
    names = list(map(str, labels))
    return Table(names, len(frame), partial(_pandas_column, frame, labels, names, judge_of), place)


def _pandas_column(
    frame: Any, labels: list[Any], names: list[str], judge_of: Callable[[str], Judge], name: str
) -> Column:
    if names.count(name) > 1:
        raise InputError(f"the table has {names.count(name)} columns named {name!r}; rename all but one")
    return from_pandas(frame[labels[names.index(name)]], name, judge_of(name))


def attach_to_pandas(frame: Any, added: dict[str, np.ndarray]) -> Any:
    result = frame.copy(deep=False)
    for name, values in added.items():
        result[name] = values
    return result


def open_polars(frame: pl.DataFrame, conventions: Conventions) -> Source:
    frame = frame.clone()  # shares the data, but not later edits
    return MemorySource(polars_table(frame, partial(judge_by, conventions)), partial(attach_to_polars, frame))


def open_pandas(frame: Any, conventions: Conventions) -> Source:
    frame = frame.copy(deep=False)  # pandas copies on write, so later edits do not reach this one
    table = pandas_table(frame, partial(judge_by, conventions))
    return MemorySource(table, partial(attach_to_pandas, frame), Frames("pandas"))


def open_arrow(arrow: Any, conventions: Conventions) -> Source:
    table = polars_table(pl.DataFrame(arrow), partial(judge_by, conventions))
    return MemorySource(table, partial(_attach_to_arrow, arrow), Frames("arrow"))


def _attach_to_arrow(arrow: Any, added: dict[str, np.ndarray]) -> Any:
    import pyarrow as pa

    for name, values in added.items():
        arrow = arrow.append_column(name, pa.array(values))
    return arrow


def library_of(value: object) -> str:
    """Name the library that a value comes from, without importing any. A user's subclass counts as its parent."""
    kind: type = type(value)
    return _library(kind)


@cache
def _library(kind: type) -> str:
    libraries = [cls.__module__.partition(".")[0].lstrip("_") for cls in kind.__mro__]
    return next((name for name in libraries if name in ("pandas", "pyarrow", "dask", "duckdb")), "")
