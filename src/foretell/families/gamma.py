"""Positive amounts with a constant coefficient of variation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from foretell.arrays import Bools, Floats
from foretell.distributions.regression.likelihood import Likelihood, Terms
from foretell.distributions.regression.links import LOG
from foretell.families.base import Default, Family, Limits, positive_faults


@dataclass(frozen=True)
class Gamma(Family):
    """y has a gamma law with mean μ = exp(η) and variance μ² / shape."""

    shape: Floats

    name = "gamma"
    description = "a positive amount whose noise grows in step with its mean"
    advice: ClassVar[Mapping[str, str]] = {"heavy_tails": 'Try family="lognormal", whose upper tail is longer.'}
    complexity = 3
    discrete = False
    is_shifted = True
    link = LOG

    def slopes(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        log_ratio = np.log(y) - eta
        gradient = self.shape * np.expm1(log_ratio)
        return self.shape * log_ratio - gradient, gradient, gradient + self.shape

    def constant(self, y: Floats) -> Floats:
        shape = self.shape
        direct = shape * (np.log(shape) - 1) - special.gammaln(shape)
        # The direct form cancels for a large shape, where Stirling's series is exact.
        return np.where(shape < 1e4, direct, np.log(shape / (2 * np.pi)) / 2 - 1 / (12 * shape)) - np.log(y)

    def tail(self, y: Floats, eta: Floats, upper: bool) -> Floats:
        return (special.gammaincc if upper else special.gammainc)(self.shape, self.shape * y * np.exp(-eta))

    def threshold(self, y: Floats) -> tuple[Floats, Floats]:
        return np.log(y), np.maximum(self.shape, 1.0) ** -0.5

    def variance_terms(self) -> Terms:
        return 0.0, 0.0, 1 / self.shape

    def draw(self, eta: Floats, rng: np.random.Generator) -> Floats:
        return np.exp(eta) * rng.standard_gamma(self.shape, eta.shape) / self.shape

    def near_quantile(self, eta: Floats, z: Floats) -> Floats:
        # Near zero the cdf is a power of y, which the cube misses.
        power = np.exp(eta + (special.log_ndtr(z) + special.gammaln(self.shape + 1)) / self.shape) / self.shape
        return np.maximum(super().near_quantile(eta, z), power)

    def summed(self, mean: Floats, variance: Floats) -> tuple[Likelihood, Floats]:
        return Gamma(mean**2 / variance), np.log(mean)

    @classmethod
    def faults(cls, y: Floats, trials: Floats | None) -> list[tuple[Bools, str]]:
        return positive_faults(y)

    @classmethod
    def working(cls, y: Floats, trials: Floats | None) -> Floats:
        return np.log(y)

    @classmethod
    def level(cls, total: Floats, size: Floats, working_mean: Floats) -> Floats:
        return np.log(total / size)

    @classmethod
    def unit(cls, working_sd: Floats) -> Floats:
        return np.maximum(working_sd, 1.0)

    @classmethod
    def default_priors(cls, working_sd: Floats) -> dict[str, Default]:
        return {"shape": ("lognormal", 2 - 2 * np.log(np.minimum(working_sd, 1.5)), 2.5)}

    @classmethod
    def limits(cls, least_noise: float, rounding: float) -> Limits:
        return {"shape": (0.0, max(least_noise, 1e-8) ** -2)}

    @classmethod
    def start(cls, residual_sd: float) -> dict[str, float]:
        return {"shape": residual_sd**-2 + 0.4}
