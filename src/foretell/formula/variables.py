"""The things that terms multiply: categorical variables, and numeric ones of one or more columns."""

from dataclasses import dataclass

import numpy as np

from foretell.arrays import Floats
from foretell.formula.expressions import Call, Expression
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
        call = self.expression
        if not (isinstance(call, Call) and call.function in ("poly", "bs")):
            return [""]
        return [f"[{number}]" for number in np.arange(len(self.centre)) + (not call.raw)]
