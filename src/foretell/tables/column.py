"""One column, seen as numbers or as labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from foretell.arrays import Ints

_MICROSECONDS_A_DAY = 86_400_000_000
_FEW_ROWS = 400  # Polars takes longer to plan a query than Python takes over so few


class Flaw(NamedTuple):
    """A cell that cannot be used. `complaint` follows "column 'x' has 'abc' in row 3"."""

    position: int
    value: object
    complaint: str


@dataclass(frozen=True, slots=True)
class Labels:
    """The sorted distinct values of a column, and each row's index among them, or -1 where it is missing."""

    distinct: np.ndarray
    codes: Ints


class Column:
    """A column whose values already have their type. Numbers that came in NumPy stay there, uncopied."""

    def __init__(self, values: pl.Series | np.ndarray, *, categorical: bool = False) -> None:
        self._values = values
        self._dtype = values.dtype
        self.categorical = categorical

    @cached_property
    def series(self) -> pl.Series:
        """The values as labels."""
        series = self._values if isinstance(self._values, pl.Series) else pl.Series(self._values)
        return series.fill_nan(None) if series.dtype.is_float() else series

    @property
    def is_numeric(self) -> bool:
        return not self.categorical and not isinstance(self._dtype, pl.String)

    @property
    def is_date(self) -> bool:
        return isinstance(self._dtype, (pl.Date, pl.Datetime))

    @property
    def is_boolean(self) -> bool:
        return isinstance(self._dtype, (pl.Boolean, np.dtypes.BoolDType))

    @property
    def is_typed_by_hand(self) -> bool:
        """Whether the cells come from a text file or a workbook, where slips of spelling are likely."""
        return False

    @property
    def number_flaw(self) -> Flaw | None:
        """The first cell that cannot be read as a number."""
        return None

    @property
    def label_flaw(self) -> Flaw | None:
        """The first label that looks like another one, misspelled."""
        return None

    @property
    def category_flaw(self) -> Flaw | None:
        """The first cell that makes it unsafe to take the values as categories unasked."""
        return self.label_flaw

    @property
    def as_written(self) -> Column:
        """The column before any text in it was taken for numbers or dates."""
        return self

    @cached_property
    def _quantities(self) -> pl.Series | np.ndarray:
        return as_quantities(self._values) if isinstance(self._values, pl.Series) else self._values

    def numbers(self, index: slice | Ints) -> np.ndarray:
        """Return some rows as numbers of any width, NaN where missing; a view where that is possible."""
        values = self._quantities
        if isinstance(values, np.ndarray):
            return values[index]
        if isinstance(index, np.ndarray) or index.step not in (None, 1):
            return values[index].to_numpy()
        start, stop, _ = index.indices(len(values))
        return values.slice(start, max(stop - start, 0)).to_numpy()

    @cached_property
    def labels(self) -> Labels:
        return factorise(self.series)

    @property
    def typed(self) -> pl.Series:
        """The numbers, dates or booleans that the cells stand for, or their text if one cannot be read."""
        return self.series

    def for_output(self) -> pl.Series:
        """Return the values to hand back to the user."""
        return self.series

    def take(self, index: Ints) -> Column:
        return Column(self._values[index], categorical=self.categorical)


def as_quantities(series: pl.Series) -> pl.Series | np.ndarray:
    """Return numbers, with dates and durations in days: a NumPy view if one is free, else a series to cut up."""
    match series.dtype:
        case pl.Date():
            series = series.to_physical()
        case pl.Datetime():
            series = series.dt.epoch("us") / _MICROSECONDS_A_DAY
        case pl.Duration():
            series = series.dt.total_microseconds() / _MICROSECONDS_A_DAY
        case pl.Boolean():
            series = series.cast(pl.UInt8)
    return series if series.has_nulls() or series.n_chunks() > 1 else series.to_numpy()


def factorise(series: pl.Series) -> Labels:
    if series.dtype == pl.String and len(series) <= _FEW_ROWS:
        cells = series.to_list()
        code_of = {label: code for code, label in enumerate(sorted(set(cells) - {None}))}
        return Labels(
            np.array(list(code_of), dtype=object), np.array([code_of.get(cell, -1) for cell in cells], np.intp)
        )
    if series.dtype == pl.String:
        distinct = series.unique().drop_nulls().sort()
        codes = series.cast(pl.Enum(distinct)).to_physical().to_numpy()
        return Labels(
            distinct.to_numpy(), (np.nan_to_num(codes, nan=-1) if series.has_nulls() else codes).astype(np.intp)
        )
    if not series.has_nulls():
        return _factorise_array(series.to_numpy())
    present = _factorise_array(series.drop_nulls().to_numpy())
    codes = np.full(len(series), -1)
    codes[series.is_not_null().to_numpy()] = present.codes
    return Labels(present.distinct, codes)


def _factorise_array(values: np.ndarray) -> Labels:
    if values.dtype.kind == "i" and len(values) and int(values.max()) - int(values.min()) < 4 * len(values):
        # Counting beats sorting for the usual kind of identifier.
        offsets = values.astype(np.intp) - (lowest := values.min())
        occurs = np.bincount(offsets) > 0
        return Labels(np.flatnonzero(occurs) + lowest, (np.cumsum(occurs) - 1)[offsets])
    return Labels(*np.unique(values, return_inverse=True))
