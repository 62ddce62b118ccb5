"""A table in memory. Each column is converted when it is first used."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from foretell.arrays import Bools, Floats, Ints
from foretell.errors import InputError
from foretell.storage.records import from_state, to_state
from foretell.tables.column import Column, Flaw, Labels
from foretell.tables.convert import series_of
from foretell.tables.names import candidates, find, find_all
from foretell.tables.reading import Reading
from foretell.tables.text_column import TextColumn


def row_number(position: int) -> str:
    return f"row {position + 1}"


@dataclass(frozen=True, slots=True)
class _StoredColumn:
    present: Bools
    values: np.ndarray
    categorical: bool


class Table:
    """Named columns of equal length that never change. Messages count rows from 1.

    A model keeps its table, so `load` and `place` are not closures: users send models between processes.
    `hint` says where else to look for a column that is absent.

    >>> from foretell.tables.source import open_table
    >>> table = open_table({"dose": [1, None, 3]}).collect()
    >>> table.numbers("dose"), table.place(1)
    (array([ 1., nan,  3.]), 'row 2')
    """

    def __init__(
        self,
        columns: Sequence[str],
        height: int,
        load: Callable[[str], Column],
        place: Callable[[int], str] = row_number,
        hint: str = "",
    ) -> None:
        self.columns = tuple(columns)
        self.hint = hint
        self._height = height
        self._load = load
        self._place = place
        self._loaded: dict[str, Column] = {}

    def __len__(self) -> int:
        return self._height

    def has(self, name: str) -> bool:
        return bool(candidates(name, self.columns))

    def place(self, position: int | np.integer) -> str:
        """Describe where a row is in the user's data, such as "row 14"."""
        return self._place(int(position))

    def column(self, name: str) -> Column:
        if (column := self._loaded.get(name)) is None:
            found = find(name, self.columns, self.hint)
            column = self._loaded[name] = self._load(name) if found == name else self.column(found)
        return column

    def error(self, name: str, flaw: Flaw) -> InputError:
        return InputError(f"column {name!r} has {flaw.value!r:.80} in {self.place(flaw.position)}{flaw.complaint}")

    def is_numeric(self, name: str) -> bool:
        """Whether the column holds numbers, dates or booleans, bad cells aside."""
        return self.column(name).is_numeric

    def numeric_column(self, name: str) -> Column:
        """Return a column whose every cell is a number or missing."""
        column = self.column(name)
        if column.number_flaw:
            raise self.error(name, column.number_flaw)
        return column

    def numbers(self, name: str) -> Floats:
        """Return finite numbers, NaN where missing. Dates are days since 1970."""
        values = np.asarray(self.numeric_column(name).numbers(slice(None)), dtype=float)
        if len(infinite := np.flatnonzero(np.isinf(values))):
            raise self.error(name, Flaw(infinite[0], float(values[infinite[0]]), "; fix or empty the cell"))
        return values

    def values(self, name: str) -> np.ndarray:
        """Return the labels as they are: None, NaN or NaT where missing."""
        return self.column(name).series.to_numpy()

    def labels(self, name: str) -> Labels:
        """Return the sorted distinct labels and each row's code, or -1 where it is missing."""
        return self.column(name).labels

    def for_output(self) -> pl.DataFrame:
        """Return the columns to hand back to the user."""
        return pl.DataFrame({name: self.column(name).for_output() for name in self.columns})

    def select(self, names: Iterable[str]) -> Table:
        return Table(list(find_all(names, self.columns, self.hint).values()), len(self), self.column, self._place)

    def take(self, index: slice | Ints | Bools) -> Table:
        """Return some rows. They keep their places in messages."""
        rows = np.arange(len(self))[index]
        return Table(self.columns, len(rows), partial(self._column_at, rows), partial(self._place_among, rows))

    def _column_at(self, rows: Ints, name: str) -> Column:
        return self.column(name).take(rows)

    def _place_among(self, rows: Ints, position: int) -> str:
        return self.place(rows[position])

    def to_state(self) -> dict[str, Any]:
        """Return every column that has a simple type, in a form that can be saved."""
        stored = {}
        for name in self.columns:
            try:
                column = self.column(name)
            except InputError:
                continue
            series = column.typed if column.is_numeric else column.series
            present, values = series.is_not_null().to_numpy(), series.drop_nulls().to_numpy()
            stored[name] = _StoredColumn(present, values, not column.is_numeric)
        return to_state(stored)

    @classmethod
    def from_state(cls, state: Any) -> Table:
        stored = from_state(dict[str, _StoredColumn], state)
        shapes = {column.present.shape for column in stored.values()}
        if len(shapes) != 1 or len(shape := shapes.pop()) != 1 or not all(map(_is_whole, stored.values())):
            raise InputError("the rows in the saved model are damaged; save it again")
        return cls(list(stored), shape[0], partial(_restore, stored))


def _is_whole(stored: _StoredColumn) -> bool:
    is_simple = stored.values.dtype != object or all(type(value) is str for value in stored.values.flat)
    return is_simple and stored.values.shape == (np.count_nonzero(stored.present),)


def _restore(columns: dict[str, _StoredColumn], name: str) -> Column:
    stored = columns[name]
    is_text = stored.values.dtype == object
    values = series_of(stored.values)
    series = values.gather(pl.Series(np.cumsum(stored.present) - 1).set(pl.Series(~stored.present), None))
    if not is_text:
        return Column(series, categorical=stored.categorical)
    return TextColumn(series, Reading("text" if stored.categorical else "number"))
