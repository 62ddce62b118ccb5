"""Which rows can be used: those that are complete and carry information."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from foretell.arrays import Bools
from foretell.errors import InputError
from foretell.formula.rows import LARGEST, Rows, is_tame
from foretell.tables.names import find_all
from foretell.tables.table import Table


@dataclass(frozen=True, slots=True)
class Screen:
    """The columns that a row needs. `counts` are those of a numeric outcome, to judge a zero exposure by."""

    numeric: tuple[str, ...]
    labelled: tuple[str, ...]
    dates: tuple[str, ...] = ()
    trials: str | None = None
    exposure: str | None = None
    freq_weights: str | None = None
    counts: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.numeric + self.labelled))

    def check_columns(self, table: Table) -> None:
        """Refuse a table that lacks a column or has text, or the wrong kind of number, in a numeric one."""
        find_all(self.columns, table.columns, table.hint)
        for name in self.numeric:
            column = table.numeric_column(name)
            if column.is_date != (name in self.dates) and column.series.count():
                now, before = ("dates", "numbers") if column.is_date else ("numbers", "dates")
                raise InputError(
                    f"column {name!r} holds {now}, but the model was fitted to {before}; give {before}, "
                    "or if the numbers are a spreadsheet's dates (such as 45292), format those cells as dates"
                )

    def usable(self, rows: Rows, trusted: Container[str] = ()) -> tuple[Rows, int]:
        """Return the rows to use, and how many lack a value. Columns in `trusted` are known to be tame."""
        if self.freq_weights:
            weights = rows.numbers(self.freq_weights)
            rows.refuse(self.freq_weights, weights < 0, "; weights count repeats, so give numbers from 0 up")
            rows = rows.where(weights != 0)
        suspects = [name for name in self.numeric if name not in trusted and not is_tame(rows.stored(name))]
        gaps = [np.isnan(rows.stored(name)) for name in suspects] + self._label_gaps(rows)
        complete = rows.where(~np.logical_or.reduce(gaps)) if gaps else rows
        for name in suspects:
            complete.refuse(
                name, np.abs(complete.numbers(name)) >= LARGEST, ", too large to use; fix or empty the cell"
            )
        return self._with_valid_sizes(complete), len(rows) - len(complete)

    def _label_gaps(self, rows: Rows) -> list[Bools]:
        columns = (rows.table.column(name).series for name in self.labelled)
        return [series[rows.index].is_null().to_numpy() for series in columns if series.has_nulls()]

    def _with_valid_sizes(self, rows: Rows) -> Rows:
        if self.trials:
            trials = rows.numbers(self.trials)
            rows.refuse(
                self.trials, (trials < 0) | (trials != np.floor(trials)), "; trials are whole numbers from 0 up"
            )
        if self.exposure and ((exposure := rows.numbers(self.exposure)) <= 0).any():
            # No time at risk and no events: such a row has likelihood 1, whatever the parameters.
            is_idle = (exposure == 0) & bool(self.counts)
            for name in self.counts:
                is_idle &= rows.numbers(name) == 0
            rows.refuse(
                self.exposure, (exposure <= 0) & ~is_idle, "; an exposure must be above 0, so fix or drop the row"
            )
            return rows.where(~is_idle)
        return rows
