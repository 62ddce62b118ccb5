"""Normal noise around a linear mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import special

from foretell.arrays import Floats
from foretell.distributions.regression.likelihood import Likelihood, Terms
from foretell.distributions.regression.links import IDENTITY, Link
from foretell.families.base import Default, Family, Limits


@dataclass(frozen=True)
class Gaussian(Family):
    """y ~ Normal(η, sigma)."""

    sigma: Floats

    name = "gaussian"
    description = "a measurement with normal noise of constant size"
    advice: ClassVar[Mapping[str, str]] = {
        "heavy_tails": 'Try family="student_t", or "lognormal" or "gamma" for a positive, skewed outcome.',
        "outliers": 'Check those rows for errors. If they are real, try family="student_t".',
    }
    complexity = 2
    discrete = False
    link: ClassVar[Link] = IDENTITY
    normal = True
    prior_widths = (5.0, 5.0, 1.5)

    def slopes(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        residual = self.working(y, None) - eta
        precision = self.sigma**-2.0
        gradient = residual * precision
        return -0.5 * residual * gradient, gradient, np.broadcast_to(precision, gradient.shape)

    def constant(self, y: Floats) -> Floats:
        return -np.log(self.sigma * np.sqrt(2 * np.pi))

    def tail(self, y: Floats, eta: Floats, upper: bool) -> Floats:
        return special.ndtr(self._score(y, eta, upper))

    def log_tail(self, y: Floats, eta: Floats, upper: bool) -> Floats:
        return special.log_ndtr(self._score(y, eta, upper))

    def _score(self, y: Floats, eta: Floats, upper: bool) -> Floats:
        return (self.working(y, None) - eta) / (-self.sigma if upper else self.sigma)

    def threshold(self, y: Floats) -> tuple[Floats, Floats]:
        return self.working(y, None), self.sigma

    def variance_terms(self) -> Terms:
        return self.sigma**2, 0.0, 0.0

    def draw(self, eta: Floats, rng: np.random.Generator) -> Floats:
        return self.near_quantile(eta, rng.standard_normal(eta.shape))

    def near_quantile(self, eta: Floats, z: Floats) -> Floats:
        return self.link.mean(eta + self.sigma * z)

    def blurred(self, sd: Floats) -> Self:
        return type(self)(np.sqrt(self.sigma**2 + sd**2))

    def summed(self, mean: Floats, variance: Floats) -> tuple[Likelihood, Floats] | None:
        return Gaussian(np.sqrt(variance)), mean

    def bend_width(self) -> float:
        return np.inf

    @classmethod
    def working(cls, y: Floats, trials: Floats | None) -> Floats:
        return cls.link.eta(y)

    @classmethod
    def unit(cls, working_sd: Floats) -> Floats:
        return working_sd

    @classmethod
    def default_priors(cls, working_sd: Floats) -> dict[str, Default]:
        # Nearly flat in log sigma below the outcome's sd, so intervals stay close to the classical ones.
        return {"sigma": ("gamma", 0.5, 0.5 / working_sd)}

    @classmethod
    def limits(cls, least_noise: float, rounding: float) -> Limits:
        return {"sigma": (least_noise, np.inf)}

    @classmethod
    def start(cls, residual_sd: float) -> dict[str, float]:
        return {"sigma": residual_sd}
