"""Successes out of a known number of trials."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import special

from foretell.arrays import Bools, Floats
from foretell.distributions.regression.likelihood import Terms
from foretell.distributions.regression.links import LOGIT
from foretell.families.base import Family, count_faults
from foretell.families.logistic import beta_cdf, logistic_slopes


@dataclass(frozen=True)
class Binomial(Family):
    """y ~ Binomial(trials, p) with logit p = η."""

    trials: Floats

    name = "binomial"
    description = "a number of successes out of a known number of trials"
    advice: ClassVar[Mapping[str, str]] = {
        "overdispersion": "Give each row a label and add (1 | label), so that rows can differ in their chance.",
    }
    discrete = has_ratio = True
    link = LOGIT
    conjugate = "probability"
    takes_trials = True
    prior_widths = (2.5, 4.0, 2.0)

    def slopes(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        return logistic_slopes(y, self.trials - y, eta)

    def constant(self, y: Floats) -> Floats | float:
        return -special.betaln(y + 1, self.trials - y + 1) - np.log1p(self.trials)

    def tail(self, y: Floats, eta: Floats, upper: bool) -> Floats:
        return beta_cdf(y + 1, self.trials - y, eta) if upper else beta_cdf(self.trials - y, y + 1, -eta)

    def threshold(self, y: Floats) -> tuple[Floats, Floats]:
        failures = np.maximum(self.trials - y, 0.5)
        return np.log((y + 1) / failures), np.minimum(np.sqrt(1 / (y + 1) + 1 / failures), 1.4)

    def threshold_kernel(self, y: Floats, eta: Floats) -> Floats:
        return logistic_slopes(y + 1, self.trials - y, eta)[0]

    def scale(self) -> Floats:
        return self.trials

    def variance_terms(self) -> Terms:
        return 0.0, 1.0, -1 / np.maximum(self.trials, 1.0)

    def draw(self, eta: Floats, rng: np.random.Generator) -> Floats:
        return rng.binomial(self.trials.astype(np.int64), self.link.mean(eta)).astype(float)

    def draw_sum(self, mean: Floats, variance: Floats, third: Floats, rng: np.random.Generator) -> Floats:
        # A shifted binomial law has any three cumulants that a sum of trials can have.
        chance = np.clip((1 - third / np.maximum(variance, 1e-300)) / 2, 1e-9, 1 - 1e-9)
        size = np.floor(variance / (chance * (1 - chance)) + rng.random(mean.shape))
        shift = np.floor(mean - size * chance + rng.random(mean.shape))
        return shift + rng.binomial(size.astype(np.int64), chance)

    @classmethod
    def given(cls, values: Mapping[str, Floats], trials: Floats | None = None) -> Self:
        return cls(np.ones(1) if trials is None else trials)

    @classmethod
    def faults(cls, y: Floats, trials: Floats | None) -> list[tuple[Bools, str]]:
        return [*count_faults(y), (y > (1 if trials is None else trials), "successes cannot exceed the trials")]

    @classmethod
    def working(cls, y: Floats, trials: Floats | None) -> Floats:
        return np.log((y + 0.5) / ((1 if trials is None else trials) - y + 0.5))

    @classmethod
    def level(cls, total: Floats, size: Floats, working_mean: Floats) -> Floats:
        return cls.working(total, size)
