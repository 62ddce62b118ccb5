"""The options that choose which figures `predict` gives, and the columns that they add."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from foretell.cli.messages import tell
from foretell.cli.options import Level
from foretell.errors import InputError

if TYPE_CHECKING:
    from foretell.distributions.base import Distribution

_MOST_DRAWS = 10_000
_MOST_DRAWN_CELLS = 100_000_000


@dataclass(frozen=True)
class Figures:
    level: Level = 0.95
    above: Annotated[float | None, typer.Option(metavar="X", help="Add the chance that the outcome exceeds X.")] = None
    cost_under: Annotated[
        float | None, typer.Option(metavar="COST", help="The cost of each unit too few. Adds the best quantity.")
    ] = None
    cost_over: Annotated[float | None, typer.Option(metavar="COST", help="The cost of each unit too many.")] = None
    draws: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=_MOST_DRAWS, help="Add N columns, each one possible future.")
    ] = None
    seed: Annotated[int | None, typer.Option(metavar="S", min=0, help="Chooses the draws; 0 by default.")] = None

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise InputError(f"--level is {self.level:g}; give a number between 0 and 1, such as 0.95")
        if (self.cost_under is None) != (self.cost_over is None):
            raise InputError("the best quantity needs both --cost-under and --cost-over")
        for name in ("above", "cost_under", "cost_over"):
            if math.isnan(getattr(self, name) or 0):
                raise InputError(f"--{name.replace('_', '-')} is nan; give a number")
        if self.seed is not None and not self.draws:
            tell("warning: --seed only chooses draws, so it does nothing without --draws")

    def names(self, outcome: str) -> list[str]:
        from foretell.distributions.display import STATISTICS

        optional = {"above": self.above, "best_quantity": self.cost_under}
        asked = [name for name, value in optional.items() if value is not None]
        draws = [f"draw_{number + 1}" for number in range(self.draws or 0)]
        return [f"{outcome}_{name}" for name in (*STATISTICS, *asked, *draws)]

    def columns(self, law: Distribution, outcome: str) -> dict[str, Any]:
        from foretell.distributions.display import statistics

        if law.shape and len(law) * (self.draws or 0) > _MOST_DRAWN_CELLS:
            raise InputError(f"{self.draws:,} draws of {len(law):,} rows are over {_MOST_DRAWN_CELLS:,}; ask for fewer")
        values = list(statistics(law, self.level).values())
        if self.above is not None:
            values.append(law.sf(self.above))
        if self.cost_under is not None and self.cost_over is not None:
            values.append(law.best_quantity(cost_under=self.cost_under, cost_over=self.cost_over))
        if self.draws:
            values.extend(law.rvs(self.draws, self.seed or 0))
        return dict(zip(self.names(outcome), values, strict=True))
