"""What every kind of input offers: its rows, whole or batch by batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from foretell.tables.convert import series_of
from foretell.tables.names import unused
from foretell.tables.table import Table

type Extension = Callable[[Table], Mapping[str, Any]]

HEAD_ROWS = 256


@dataclass(frozen=True, slots=True)
class Frames:
    """Makes a table in one library from a dict of arrays. It holds no data.

    >>> Frames()({"mean": [0.5, 2.0]}).shape
    (2, 1)
    """

    library: Literal["polars", "pandas", "arrow"] = "polars"

    def __call__(self, columns: Mapping[str, Any]) -> Any:
        if self.library == "pandas":
            import pandas as pd

            return pd.DataFrame(dict(columns))
        frame = pl.DataFrame({name: _for_polars(values) for name, values in columns.items()})
        return frame.to_arrow() if self.library == "arrow" else frame


def _for_polars(values: Any) -> Any:
    return series_of(values) if isinstance(values, np.ndarray) else values


class Source(ABC):
    """Rows that can be read any number of times, and are the same each time."""

    columns: tuple[str, ...]
    hint: str = ""  # as for a Table
    lazy: bool = False
    frames: Frames = Frames()

    @property
    @abstractmethod
    def height(self) -> int:
        """The number of rows. A lazy source may need a pass to count them."""

    @abstractmethod
    def collect(self, columns: Iterable[str] | None = None) -> Table:
        """Load these columns, or all, into memory."""

    def head(self, columns: Iterable[str]) -> Table:
        """Return a table that starts with the first rows, at little cost. It may hold more of them, or none."""
        return self.collect(columns)

    def map[T](self, function: Callable[[Table], T], columns: Iterable[str]) -> Iterable[T]:
        """Apply `function` to each batch of rows, in order. There is at least one batch, though it may be empty."""
        return [function(self.collect(columns))]

    @abstractmethod
    def with_columns(self, function: Extension, names: Sequence[str]) -> Any:
        """Return the user's table with float columns added. A name already taken gets _2, _3, …"""


def added_columns(function: Extension, names: Sequence[str], table: Table) -> dict[str, np.ndarray]:
    """Return the columns that `function` computes, under names that `table` does not use."""
    values = function(table) if len(table) else dict.fromkeys(names, ())
    columns = (np.broadcast_to(np.asarray(values[name], dtype=float), len(table)).copy() for name in names)
    return dict(zip(unused(names, table.columns), columns, strict=True))
