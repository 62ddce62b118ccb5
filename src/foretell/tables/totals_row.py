"""Refuse a table that ends in a row of totals, which would pass for one huge observation."""

from collections.abc import Callable

import numpy as np
import polars as pl

from foretell.errors import InputError
from foretell.tables.column import Column
from foretell.tables.table import Table

TAIL_ROWS = 3
_TOTAL = r"(?i)^\s*((grand|sub)[ -]?)?(totals?|sum|summe|gesamt)\s*(:|\(.*\))?\s*$"


def _error(place: str, evidence: str) -> InputError:
    cure = "delete the row, or if it is an observation, move it up among the others"
    return InputError(f"{place} looks like a totals row: {evidence}; {cure}")


def refuse_labelled_totals(frame: pl.DataFrame, place: Callable[[int], str]) -> None:
    """A label such as Total marks one if it is among the last rows, and is not a category that other rows have."""
    tail = frame.tail(min(TAIL_ROWS, max(frame.height - 2, 0)))
    is_total = pl.Series([cell for row in tail.rows() for cell in row], dtype=pl.String).str.contains(_TOTAL)
    for row, column in (divmod(at, frame.width) for at in is_total.arg_true()):
        cells, label = frame.to_series(column), tail[row, column]
        if (cells == label).sum() == 1:
            raise _error(place(frame.height - tail.height + row), f"column {cells.name!r} says {label!r}")


def refuse_bare_totals(table: Table, frame: pl.DataFrame) -> None:
    """A last row with an empty cell is one too, if all its other cells are the sums of those above."""
    last = frame.row(-1, named=True) if frame.height > 4 else {}
    names = [name for name, cell in last.items() if cell and cell.strip()]
    if 0 < len(names) < len(last) and all(_ends_in_its_sum(table.column(name)) for name in names):
        raise _error(table.place(len(table) - 1), f"its {names[0]!r} is the sum of the rows above")


def _ends_in_its_sum(column: Column) -> bool:
    if not column.is_numeric or column.number_flaw:
        return False
    values = np.nan_to_num(column.numbers(slice(None)).astype(float), posinf=0, neginf=0)
    return bool(np.count_nonzero(values[:-1]) > 3 and values[-1] and np.isclose(values[:-1].sum(), values[-1], atol=0))
