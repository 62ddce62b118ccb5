"""Positive amounts whose logarithm has normal noise."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foretell.arrays import Bools, Floats
from foretell.distributions.regression.likelihood import Terms
from foretell.distributions.regression.links import LOG
from foretell.families.base import positive_faults
from foretell.families.gaussian import Gaussian


@dataclass(frozen=True)
class Lognormal(Gaussian):
    """log y ~ Normal(η, sigma)."""

    name = "lognormal"
    description = "a positive amount whose noise is a percentage, normal on the log scale"
    advice: ClassVar[Mapping[str, str]] = {"heavy_tails": 'Try family="gamma", or "student_t" for a column of logs.'}
    complexity = 3
    link = LOG

    def constant(self, y: Floats) -> Floats:
        return super().constant(y) - np.log(y)

    def scale(self) -> Floats:
        return np.exp(self.sigma**2 / 2)

    def variance_terms(self) -> Terms:
        return 0.0, 0.0, np.expm1(self.sigma**2)

    def lean(self, mean: Floats) -> Floats:
        excess = np.expm1(self.sigma**2)
        return (excess + 3) * excess * mean

    def summed(self, mean: Floats, variance: Floats) -> None:
        return None

    def information(self, eta: Floats) -> Floats:
        return np.broadcast_to(self.sigma**-2.0, eta.shape)

    @classmethod
    def faults(cls, y: Floats, trials: Floats | None) -> list[tuple[Bools, str]]:
        return positive_faults(y)
