"""Counts of independent events."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from foretell.arrays import Bools, Floats
from foretell.distributions.draws import poisson_draws
from foretell.distributions.regression.likelihood import Likelihood, Terms
from foretell.distributions.regression.links import LOG
from foretell.families.base import Family, count_faults


@dataclass(frozen=True)
class Poisson(Family):
    """y ~ Poisson(exp(η))."""

    name = "poisson"
    description = "a count of independent events"
    advice: ClassVar[Mapping[str, str]] = {
        "overdispersion": 'Try family="negative_binomial", or a grouping term such as (1 | site).',
        "heavy_tails": 'Try family="negative_binomial".',
        "excess_zeros": 'Try family="negative_binomial", or model zero against not zero with "bernoulli" first.',
        "underdispersion": 'If each count has a ceiling, try family="binomial" with that as trials.',
    }
    discrete = has_ratio = True
    link = LOG
    conjugate: ClassVar[str | None] = "rate"

    def slopes(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        mean = np.exp(eta)
        return y * eta - mean, y - mean, mean

    def constant(self, y: Floats) -> Floats:
        return -special.gammaln(y + 1)

    def tail(self, y: Floats, eta: Floats, upper: bool) -> Floats:
        return (special.gammainc if upper else special.gammaincc)(y + 1, np.exp(eta))

    def threshold(self, y: Floats) -> tuple[Floats, Floats]:
        return np.log1p(y), 1 / np.sqrt(y + 1)

    def threshold_kernel(self, y: Floats, eta: Floats) -> Floats:
        distance = eta - np.log1p(y)
        return (y + 1) * (distance - np.expm1(distance))

    def variance_terms(self) -> Terms:
        return 0.0, 1.0, 0.0

    def draw(self, eta: Floats, rng: np.random.Generator) -> Floats:
        return poisson_draws(np.exp(eta), rng)

    def summed(self, mean: Floats, variance: Floats) -> tuple[Likelihood, Floats]:
        return self, np.log(mean)

    @classmethod
    def faults(cls, y: Floats, trials: Floats | None) -> list[tuple[Bools, str]]:
        return count_faults(y)

    @classmethod
    def working(cls, y: Floats, trials: Floats | None) -> Floats:
        return np.log(y + 0.5)

    @classmethod
    def level(cls, total: Floats, size: Floats, working_mean: Floats) -> Floats:
        return np.log((total + 0.5) / size)

    @classmethod
    def unit(cls, working_sd: Floats) -> Floats:
        return np.maximum(working_sd, 1.0)
