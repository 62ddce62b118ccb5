"""A dict of arrays, lists or single values as a source. It is copied, so later edits do not reach a model."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from foretell.errors import InputError
from foretell.tables.base import Source
from foretell.tables.column import Column
from foretell.tables.convert import from_array, from_pandas, from_polars, series_of
from foretell.tables.memory import MemorySource, judge_by, library_of
from foretell.tables.reading import Conventions
from foretell.tables.table import Table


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
    match arrays[name]:
        case np.ndarray() as values:
            return from_array(values if values.ndim else values.repeat(height), name, judge_by(conventions))
        case pl.Series() as values:
            return from_polars(values, name, judge_by(conventions))
    return from_pandas(arrays[name], name, judge_by(conventions))


def _snapshot(values: Any, name: str) -> Any:
    if isinstance(values, (float, int, str)):
        return np.array(values)
    if isinstance(values, pl.Series):
        return values.clone()
    if library_of(values) == "pandas" and np.ndim(values) == 1:
        import pandas as pd

        return pd.Series(values, copy=True)
    if isinstance(values, np.ma.MaskedArray) and values.ndim == 0:
        return np.array(values.tolist())  # None, if it is masked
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
