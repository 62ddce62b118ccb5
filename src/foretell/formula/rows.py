"""Some rows of a table, and the value of any expression on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from foretell.arrays import Bools, Floats, Ints
from foretell.errors import InputError
from foretell.formula.bases import Basis
from foretell.formula.expressions import Call, Chain, Expression, Name, Negative, Number, columns_of
from foretell.tables.column import Flaw
from foretell.tables.table import Table

# Squares of larger numbers cannot be summed.
LARGEST = 1e150

_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power}
_FUNCTIONS = {"I": np.positive, "log": np.log, "log1p": np.log1p, "sqrt": np.sqrt, "exp": np.exp}
_CURES = {
    "log": "log needs values above 0, so fix the row or use log1p or sqrt",
    "log1p": "log1p needs values above -1, so fix the row",
    "sqrt": "sqrt needs values from 0 up, so fix the row",
}


def is_tame(values: np.ndarray) -> bool:
    """A quick test that nothing is missing, infinite or huge. It may fail for values that a closer look allows."""
    # Unlike `dot`, `vdot` does not warn of an overflow.
    return values.dtype.kind != "f" or float(np.vdot(values, values)) < LARGEST**2


@dataclass(frozen=True, slots=True)
class Rows:
    """`index` is a plain run of rows, or their positions. `codes` are for the whole table, by variable."""

    table: Table
    index: slice | Ints
    bases: Mapping[str, Basis] = field(default_factory=dict)
    codes: Mapping[str, Ints] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(range(len(self.table))[self.index]) if isinstance(self.index, slice) else len(self.index)

    @property
    def positions(self) -> Ints:
        return np.arange(*self.index.indices(len(self.table))) if isinstance(self.index, slice) else self.index

    def where(self, keep: Bools) -> Rows:
        return self if keep.all() else Rows(self.table, self.positions[keep], self.bases, self.codes)

    def stored(self, name: str) -> np.ndarray:
        """Return a column's numbers in whatever type they are stored."""
        return self.table.numeric_column(name).numbers(self.index)

    def numbers(self, name: str) -> Floats:
        return np.asarray(self.stored(name), dtype=float)

    def optional(self, name: str | None) -> Floats | None:
        return None if name is None else self.numbers(name)

    def refuse(self, name: str, is_bad: Bools, complaint: str) -> None:
        """Raise for the first of the rows that is bad, if any is."""
        if is_bad.any():
            position = int(self.positions[is_bad.argmax()])
            raise self.table.error(name, Flaw(position, self.table.column(name).series[position], complaint))

    def evaluate(self, expression: Expression) -> Floats:
        """Return one value per row, or for a polynomial or spline an array of shape (columns, rows)."""
        with np.errstate(all="ignore"):
            return self._evaluate(expression)

    def total(self, expressions: Sequence[Expression]) -> Floats | None:
        return reduce(np.add, map(self.evaluate, expressions)) if expressions else None

    def _evaluate(self, expression: Expression) -> Floats:
        match expression:
            case Name(column):
                return self.numbers(column)
            case Number(value):
                return np.full(len(self), float(value))
            case Negative(operand):
                return -self._evaluate(operand)
            case Chain(operators, operands):
                values = self._evaluate(operands[0])
                for operator, operand in zip(operators, operands[1:], strict=True):
                    values = _OPERATORS[operator](values, self._evaluate(operand))
            case Call(function, argument):
                values = (_FUNCTIONS.get(function) or self.bases[str(expression)])(self._evaluate(argument))
        self._check_range(expression, values)
        return values

    def _check_range(self, expression: Expression, values: Floats) -> None:
        if is_tame(values.ravel()) or not (is_wild := ~np.atleast_2d(np.abs(values) < LARGEST).all(axis=0)).any():
            return
        at = is_wild.argmax()
        inputs = " and ".join(f"{name!r} is {self.numbers(name)[at]:g}" for name in columns_of(expression)[:3])
        cure = _CURES.get(getattr(expression, "function", ""), "it is infinite or undefined, so fix the row or rescale")
        place = self.table.place(self.positions[at]) + (f", where {inputs}" if inputs else "")
        raise InputError(f"cannot compute {expression!s:.200} in {place}; {cure}")
