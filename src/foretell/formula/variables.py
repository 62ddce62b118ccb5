"""The things that terms multiply: categorical variables, and numeric ones of one or more columns."""

from dataclasses import dataclass

from foretell.arrays import Floats
from foretell.formula.expressions import Expression, is_wide
from foretell.formula.levels import Levels

type Variable = Categorical | Numeric


@dataclass(frozen=True, slots=True)
class Categorical:
    column: str
    levels: Levels


@dataclass(frozen=True, slots=True)
class Numeric:
    """`centre` and `sd` have one entry per column. `sd` is None where the centre is only near the mean.

    `I(x ** 2)` beside `x` has the `root` "x" and the `power` 2, and is centred as (x - centre)².
    """

    expression: Expression
    centre: Floats
    sd: Floats | None
    root: str
    power: int = 1

    def suffixes(self) -> list[str]:
        if not is_wide(self.expression):
            return [""]
        first = 0 if self.expression.raw else 1
        return [f"[{first + number}]" for number in range(len(self.centre))]
