"""Sources that are already in memory: data frames, dicts of arrays and small files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from foretell.errors import InputError
from foretell.tables.base import Extension, Frames, Source, added_columns
from foretell.tables.column import Column
from foretell.tables.convert import Judge, from_array, from_pandas, from_polars, series_of
from foretell.tables.reading import Conventions, choose_reading
from foretell.tables.table import Table, row_number

type Attach = Callable[[dict[str, np.ndarray]], Any]


class MemorySource(Source):
    """One batch. `attach` adds columns to the user's own table; without it the result is made from `table`."""

    def __init__(self, table: Table, attach: Attach | None = None, frames: Frames = Source.frames) -> None:
        self._table = table
        self._attach = attach or partial(_attach_to_table, table)
        self.columns = table.columns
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
    return attach_to_polars(pl.DataFrame({name: table.column(name).for_output() for name in table.columns}), added)


def _judge(conventions: Conventions, _name: str) -> Judge:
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
    return MemorySource(polars_table(frame, partial(_judge, conventions)), partial(attach_to_polars, frame))


def open_pandas(frame: Any, conventions: Conventions) -> Source:
    frame = frame.copy(deep=False)  # pandas copies on write, so later edits do not reach this one
    table = pandas_table(frame, partial(_judge, conventions))
    return MemorySource(table, partial(attach_to_pandas, frame), Frames("pandas"))


def open_arrow(arrow: Any, conventions: Conventions) -> Source:
    table = polars_table(pl.DataFrame(arrow), partial(_judge, conventions))
    return MemorySource(table, partial(_attach_to_arrow, arrow), Frames("arrow"))


def _attach_to_arrow(arrow: Any, added: dict[str, np.ndarray]) -> Any:
    import pyarrow as pa

    for name, values in added.items():
        arrow = arrow.append_column(name, pa.array(values))
    return arrow


def open_mapping(mapping: Mapping[Any, Any], conventions: Conventions) -> Source:
    """A single value stands for a column of them, and an empty dict for one row with no columns."""
    arrays = {str(name): _snapshot(values, str(name)) for name, values in mapping.items()}
    lengths = {name: len(values) for name, values in arrays.items() if getattr(values, "ndim", 1)}
    height = max(lengths.values(), default=1)
    for name, length in lengths.items():
        if length != height:
            longest = max(lengths, key=lengths.__getitem__)
            raise InputError(
                f"column {name!r} has {length} values but {longest!r} has {height}; make them equally long"
            )
    return MemorySource(Table(list(arrays), height, partial(_mapping_column, arrays, height, conventions)))


def _mapping_column(arrays: dict[str, Any], height: int, conventions: Conventions, name: str) -> Column:
    values = arrays[name] if getattr(arrays[name], "ndim", 1) else np.full(height, arrays[name])
    convert: Any = {np.ndarray: from_array, pl.Series: from_polars}.get(type(values), from_pandas)
    return convert(values, name, _judge(conventions, name))


def _snapshot(values: Any, name: str) -> Any:
    if isinstance(values, pl.Series):
        return values.clone()
    if library_of(values) == "pandas" and np.ndim(values) == 1:
        import pandas as pd

        return pd.Series(values, copy=True)
    if isinstance(values, np.ma.MaskedArray) and values.ndim == 1:
        return series_of(values.data.copy()).set(pl.Series(np.ma.getmaskarray(values)), None)
    array = _as_array(values)
    if array.ndim > 1:
        raise InputError(f"column {name!r} has shape {array.shape}; give each column one value per row")
    return array


def _as_array(values: Any) -> np.ndarray:
    # NumPy would turn the numbers and NaNs of a mixed list into text.
    is_mixed = isinstance(values, list | tuple) and not set(map(type, values)) <= {int, float, np.float64}
    return np.array(values, dtype=object if is_mixed else None)


def library_of(value: object) -> str:
    """Name the library that a value comes from, without importing any. A user's subclass counts as its parent."""
    libraries = [cls.__module__.partition(".")[0].lstrip("_") for cls in type(value).__mro__]
    return next((name for name in libraries if name in ("pandas", "pyarrow", "dask", "duckdb")), "")
