"""Fill a design matrix, column by column."""

from collections.abc import Sequence

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.formula.coding import Part, Piece, Variables, part_width, width
from foretell.formula.entries import Entries, Slot
from foretell.formula.expressions import Name
from foretell.formula.rows import Rows
from foretell.formula.variables import Numeric

# From this many categories, a slot for each row costs less than their columns.
_MANY_CATEGORIES = 16


class Matrix:
    """Works in two steps, so that plain columns are copied once and checked for gaps while they are in the cache.

    Only if `sparse` do many categories go in slots. `stored` counts a row's numbers.
    """

    def __init__(self, pieces: Sequence[Piece], variables: Variables, sparse: bool = False) -> None:
        self._variables = variables
        self._plain: list[tuple[int, str, np.float64]] = []
        self._intercepts: list[int] = []
        self._others: list[tuple[slice, Piece]] = []
        self._slotted: list[tuple[int, Piece]] = []
        self._columns: list[int] = []
        self.width = self.stored = 0
        for piece in pieces:
            self._place(piece, sparse)
        self.plain_columns = frozenset(column for _, column, _ in self._plain)

    def _place(self, piece: Piece, sparse: bool) -> None:
        count, at = width(piece, self._variables), len(self._columns)
        numeric = tuple(part for part in piece if isinstance(self._variables[part.variable], Numeric))
        if sparse and count >= _MANY_CATEGORIES * (filled := width(numeric, self._variables)):
            self._slotted.append((self.width, piece))
            self.width, self.stored = self.width + count, self.stored + filled
            return
        match [self._variables[part.variable] for part in piece]:
            case []:
                self._intercepts.append(at)
            case [Numeric(Name(column), centre)]:
                self._plain.append((at, column, centre[0] * (piece[0].coding == "centred")))
            case _ if count:
                self._others.append((slice(at, at + count), piece))
        self._columns += range(self.width, self.width + count)
        self.width, self.stored = self.width + count, self.stored + count

    def start(self, rows: Rows) -> Floats:
        """Return the whole columns, transposed: the intercept and plain numeric columns, and zeros elsewhere."""
        transposed = np.empty((len(self._columns), len(rows)))
        for at in self._intercepts:
            transposed[at] = 1
        for at, column, centre in self._plain:
            np.subtract(rows.stored(column), centre, out=transposed[at])
        for run, _ in self._others:
            transposed[run] = 0
        return transposed

    def finish(self, transposed: Floats, rows: Rows) -> Entries:
        known: dict[Part, Floats] = {}
        for run, piece in self._others:
            values, offsets, cell = self._nonzero(piece, rows, known)
            if cell is None:
                transposed[run] = values
            else:
                active = np.flatnonzero(cell >= 0)
                transposed[run][offsets[:, None] + cell[active], active] = values[:, active]
        if not self._slotted:
            return Entries.of(transposed.T)
        slots: list[Slot] = []
        for start, piece in self._slotted:
            values, offsets, cell = self._nonzero(piece, rows, known)
            assert cell is not None
            slots += zip(start + offsets[:, None] + np.maximum(cell, 0), values * (cell >= 0), strict=True)
        return Entries(transposed.T, self.width, self._columns, tuple(slots))

    def build(self, rows: Rows) -> Entries:
        return self.finish(self.start(rows), rows)

    def _numbers(self, part: Part, variable: Numeric, rows: Rows) -> Floats:
        if part.coding == "raw":
            return np.atleast_2d(rows.evaluate(variable.expression))
        if variable.power > 1:
            return (rows.numbers(variable.root) - variable.centre[:, None]) ** variable.power
        return rows.evaluate(variable.expression) - variable.centre[:, None]

    def _nonzero(self, piece: Piece, rows: Rows, known: dict[Part, Floats]) -> tuple[Floats, Ints, Ints | None]:
        """Each product of the numeric columns, and its place: an offset, plus each row's cell among the categories."""
        values, offsets, stride = None, np.zeros(1, np.intp), 1
        cell: Ints | None = None
        for part in piece:
            variable = self._variables[part.variable]
            if isinstance(variable, Numeric):
                if part not in known:
                    known[part] = self._numbers(part, variable, rows)
                offsets = (stride * np.arange(len(known[part]))[:, None] + offsets).ravel()
                values = (
                    known[part] if values is None else (known[part][:, None] * values).reshape(len(offsets), len(rows))
                )
            else:
                codes = rows.codes[part.variable][rows.index] - int(part.coding == "contrasts")
                # A baseline row has no column; this keeps its cell negative whatever is added later.
                own: Ints = np.where(codes < 0, -self.width, stride * codes)
                cell = own if cell is None else cell + own
            stride *= part_width(part, self._variables)
        return np.ones((1, len(rows))) if values is None else values, offsets, cell
