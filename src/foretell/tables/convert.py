"""A column of Polars, pandas, NumPy or plain Python values to a Column."""

from collections.abc import Callable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from foretell.errors import InputError
from foretell.tables.column import Column
from foretell.tables.reading import Reading
from foretell.tables.text_column import TextColumn

type Judge = Callable[[pl.Series], Reading]


def from_polars(series: pl.Series, name: str, judge: Judge) -> Column:
    """`judge` says how to read text."""
    match series.dtype:
        case pl.String():
            return TextColumn(series, judge(series))
        case pl.Categorical() | pl.Enum() | pl.Time():
            return TextColumn(series.cast(pl.String), Reading("text"))
        case pl.Decimal() | pl.Null() | pl.Int128() | pl.UInt128() | pl.Float16():
            return Column(series.cast(pl.Float64))
        case dtype if dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean:
            return Column(series)
    raise InputError(f"column {name!r} holds {series.dtype}; give it one number, date or label per row")


def from_array(values: np.ndarray, name: str, judge: Judge) -> Column:
    match values.dtype.kind:
        case "b" | "i" | "u":
            return Column(values)
        case "f":
            return Column(values if values.dtype in (np.float32, np.float64) else values.astype(float))
    return from_polars(series_of(values), name, judge)


def series_of(values: np.ndarray) -> pl.Series:
    match values.dtype.kind:
        case "b" | "i" | "u" | "f" | "U":
            return pl.Series(values)
        case "M" | "m":
            is_day = values.dtype == "M8[D]"
            return pl.Series(values if is_day else values.astype(f"{values.dtype.kind}8[us]"))
        case "S":
            return pl.Series(np.strings.decode(values, errors="replace"))
    return _from_objects(values.tolist())


def _is_missing(value: Any) -> bool:
    return (
        value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, Real) and value != value)
    )


def _from_objects(values: list[Any]) -> pl.Series:
    if set(map(type, values)) <= {str, type(None)}:
        return pl.Series(values, dtype=pl.String)
    values = [value.item() if isinstance(value, np.number | np.bool_) else value for value in values]
    values = [None if _is_missing(value) else value for value in values]
    kinds = set(map(type, values)) - {type(None)}
    try:
        if all(issubclass(kind, Real | Decimal) for kind in kinds) and not all(issubclass(k, Integral) for k in kinds):
            return pl.Series([None if value is None else float(value) for value in values], dtype=pl.Float64)
        if len(kinds) <= 1 and (series := pl.Series(values)).dtype != pl.Object:
            return series
    except TypeError, ValueError, OverflowError, pl.exceptions.PolarsError:
        pass  # What has no common type can still be read as text.
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def from_pandas(series: Any, name: str, judge: Judge) -> Column:
    """Works without pyarrow, and shares the memory of plain numeric columns."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_array(series.values, name, judge)  # the same view as `to_numpy`, in fewer steps
    if dtype.name == "category":
        codes = pl.Series(series.cat.codes.to_numpy())
        labels = from_pandas(dtype.categories.to_series(), name, lambda _: Reading("text")).series
        values = labels.gather(codes.set(codes < 0, None))
        return TextColumn(values, Reading("text")) if values.dtype == pl.String else Column(values, categorical=True)
    if getattr(dtype, "storage", None) == "pyarrow":
        return from_polars(pl.Series(series.array.__arrow_array__()), name, judge)
    if dtype.kind == "M":
        return from_pandas(series.dt.tz_convert(None), name, judge)
    if dtype.name.startswith("period"):
        return from_pandas(series.dt.to_timestamp(), name, judge)
    if hasattr(dtype, "numpy_dtype"):
        filled = pl.Series(series.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0)))
        return Column(filled.set(pl.Series(series.isna().to_numpy()), None))
    return from_array(series.to_numpy(object, na_value=None), name, judge)
