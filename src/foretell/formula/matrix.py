"""Fill a design matrix, column by column."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.formula.coding import Part, Piece, Variables, part_width, width
from foretell.formula.expressions import Name
from foretell.formula.rows import Rows
from foretell.formula.variables import Numeric


class Matrix:
    """Works in two steps, so that plain columns are copied once and checked for gaps while they are in the cache."""

    def __init__(self, pieces: Sequence[Piece], variables: Variables) -> None:
        self._variables = variables
        self._plain: list[tuple[int, str, np.float64]] = []
        self._intercepts: list[int] = []
        self._others: list[tuple[int, int, Piece]] = []
        starts = list(accumulate((width(piece, variables) for piece in pieces), initial=0))
        self.width = starts[-1]
        for start, stop, piece in zip(starts, starts[1:], pieces, strict=False):
            match [variables[part.variable] for part in piece]:
                case []:
                    self._intercepts.append(start)
                case [Numeric(Name(column), centre)]:
                    self._plain.append((start, column, centre[0] * (piece[0].coding == "centred")))
                case _:
                    self._others.append((start, stop, piece))
        self.plain_columns = frozenset(column for _, column, _ in self._plain)

    def start(self, rows: Rows) -> Floats:
        """Return the transposed matrix with the intercept and plain numeric columns filled in, and zeros elsewhere."""
        transposed = np.empty((self.width, len(rows)))
        for at in self._intercepts:
            transposed[at] = 1
        for at, column, centre in self._plain:
            np.subtract(rows.stored(column), centre, out=transposed[at])
        for start, stop, _ in self._others:
            transposed[start:stop] = 0
        return transposed

    def finish(self, transposed: Floats, rows: Rows) -> Floats:
        known: dict[Part, Floats] = {}
        for start, stop, piece in self._others:
            if stop > start:
                self._fill(transposed[start:stop], piece, rows, known)
        return transposed.T

    def build(self, rows: Rows) -> Floats:
        return self.finish(self.start(rows), rows)

    def _numbers(self, part: Part, variable: Numeric, rows: Rows) -> Floats:
        if part.coding == "raw":
            return np.atleast_2d(rows.evaluate(variable.expression))
        if variable.power > 1:
            return (rows.numbers(variable.root) - variable.centre[:, None]) ** variable.power
        return rows.evaluate(variable.expression) - variable.centre[:, None]

    def _fill(self, out: Floats, piece: Piece, rows: Rows, known: dict[Part, Floats]) -> None:
        """A row touches one column per product of numeric columns, so dummies are never multiplied out."""
        values, offsets, stride = np.ones((1, len(rows))), np.zeros(1, np.intp), 1
        cell: Ints | None = None
        for part in piece:
            variable = self._variables[part.variable]
            if isinstance(variable, Numeric):
                if part not in known:
                    known[part] = self._numbers(part, variable, rows)
                offsets = (stride * np.arange(len(known[part]))[:, None] + offsets).ravel()
                values = (known[part][:, None] * values).reshape(len(offsets), len(rows))
            else:
                codes = rows.codes[part.variable][rows.index] - int(part.coding == "contrasts")
                # A baseline row has no column; this keeps its cell negative whatever is added later.
                own: Ints = np.where(codes < 0, -len(out), stride * codes)
                cell = own if cell is None else cell + own
            stride *= part_width(part, self._variables)
        if cell is None:
            out[:] = values
        else:
            active = np.flatnonzero(cell >= 0)
            out[offsets[:, None] + cell[active], active] = values[:, active]
