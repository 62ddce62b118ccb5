"""Open anything that holds a table."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from foretell.errors import InputError
from foretell.tables.base import Source
from foretell.tables.files import open_path
from foretell.tables.lazy import LazySource
from foretell.tables.mappings import open_mapping
from foretell.tables.memory import MemorySource, library_of, open_arrow, open_pandas, open_polars
from foretell.tables.partitioned import DaskSource
from foretell.tables.reading import Conventions
from foretell.tables.relation import RelationSource
from foretell.tables.table import Table


def open_table(
    data: Any, *, sheet: str | int | None = None, day_first: bool | None = None, decimal: str | None = None
) -> Source:
    """Open a data frame, a dict of columns, a lazy frame, a path or glob, or "-" for standard input.

    Whatever takes `data` calls this itself. Call it first to choose a workbook's `sheet`, or to settle an ambiguous
    file: `day_first` for dates such as 01/02/2024, and the `decimal` mark for numbers such as 1,234.

    >>> open_table({"price": ["1,234", "5,678"]}, decimal=",").collect().numbers("price")
    array([1.234, 5.678])
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark is {decimal!r}; give '.' or ','")
    conventions = Conventions(decimal=decimal, day_first=day_first)  # type: ignore[arg-type]
    match data:
        case Source():
            return data
        case Table():
            return MemorySource(data)
        case pl.DataFrame():
            return open_polars(data, conventions)
        case pl.LazyFrame():
            return LazySource(data, conventions)
        case str() | os.PathLike():
            return open_path(data, sheet, conventions)
        case Mapping():
            return open_mapping(data, conventions)
        case [Mapping(), *_] if all(isinstance(row, Mapping) for row in data):
            names = dict.fromkeys(name for row in data for name in row)
            return open_mapping({name: [row.get(name) for row in data] for name in names}, conventions)
        case np.ndarray() if data.dtype.names:
            return open_mapping({name: data[name] for name in data.dtype.names}, conventions)
    return _open_foreign(data, conventions)


def _open_foreign(data: Any, conventions: Conventions) -> Source:
    match library_of(data), hasattr(data, "columns"):
        case "pandas", True:
            return open_pandas(data, conventions)
        case "pandas", False if hasattr(data, "to_dict") and all(isinstance(name, str) for name in data.index):
            return open_mapping(data.to_dict(), conventions)  # one row, as from `frame.iloc[0]`
        case "pyarrow", True:
            return open_arrow(data, conventions)
        case "dask", True:
            return DaskSource(data, conventions)
        case "duckdb", True:
            return RelationSource(data, conventions)
        case _, True if hasattr(data, "__arrow_c_stream__"):
            return open_polars(pl.DataFrame(data), conventions)
    raise InputError(
        f"cannot use a value of type {type(data).__name__} as a table; "
        "give a data frame, a dict of columns or the path of a file"
    )
