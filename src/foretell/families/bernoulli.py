"""Yes or no."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foretell.arrays import Bools, Floats
from foretell.families.binomial import Binomial


@dataclass(frozen=True)
class Bernoulli(Binomial):
    """y is 1 with probability p, where logit p = η."""

    name = "bernoulli"
    description = "a yes or a no"
    advice: ClassVar[Mapping[str, str]] = {}
    takes_trials = False
    is_yes_no = True

    def constant(self, y: Floats) -> float:
        return 0.0

    def tail(self, y: Floats, eta: Floats, upper: bool) -> Floats:
        return self.link.mean(eta if upper else -eta) + 0 * y

    def draw(self, eta: Floats, rng: np.random.Generator) -> Floats:
        return (rng.random(eta.shape) < self.link.mean(eta)).astype(float)

    @classmethod
    def faults(cls, y: Floats, trials: Floats | None) -> list[tuple[Bools, str]]:
        return [((y != 0) & (y != 1), "outcomes must be 0 or 1")]
