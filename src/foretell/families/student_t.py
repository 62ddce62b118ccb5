"""Heavy-tailed noise around a linear centre."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from foretell.arrays import Bools, Floats
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.likelihood import Terms
from foretell.distributions.regression.links import IDENTITY
from foretell.families.base import Default, Family, Limits
from foretell.families.gaussian import Gaussian


@dataclass(frozen=True)
class StudentT(Family):
    """(y − η) / sigma follows Student's t with `df` degrees of freedom."""

    sigma: Floats
    df: Floats

    name = "student_t"
    description = "a measurement whose noise is now and then very large"
    complexity = 4
    # Ties can draw the whole law into a spike.
    most_tied = 0.2
    reach = 9.0
    discrete = False
    is_shifted = True
    link = IDENTITY
    prior_widths = Gaussian.prior_widths

    def slopes(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        residual = y - eta
        square, core = residual**2, self.df * self.sigma**2
        inverse = 1 / (core + square)
        pull = (self.df + 1) * inverse
        return -(self.df + 1) / 2 * np.log1p(square / core), pull * residual, pull * (core - square) * inverse

    def constant(self, y: Floats) -> Floats:
        return -special.betaln(self.df / 2, 0.5) - np.log(self.sigma * np.sqrt(self.df))

    def tail(self, y: Floats, eta: Floats, upper: bool) -> Floats:
        return special.stdtr(self.df, (y - eta) / (-self.sigma if upper else self.sigma))

    def threshold(self, y: Floats) -> tuple[Floats, Floats]:
        return y, self.sigma * np.sqrt(self.df / (self.df + 1))

    def smooth_width(self, y: Floats, eta: Bell) -> Floats:
        # Far from its centre a power law is smooth on the scale of the distance.
        return np.maximum(self.threshold(y)[1], np.abs(y - eta.mean) / 6)

    def variance_terms(self) -> Terms:
        return np.where(self.df > 2, self.sigma**2 * self.df / np.maximum(self.df - 2, 1e-300), np.inf), 0.0, 0.0

    def lean(self, mean: Floats) -> Floats:
        return np.where(self.df > 3, 0.0, np.nan)

    def draw(self, eta: Floats, rng: np.random.Generator) -> Floats:
        return eta + self.sigma * rng.standard_t(self.df, eta.shape)

    def near_quantile(self, eta: Floats, z: Floats) -> Floats:
        squares = z * z * (self.df + 0.1) / (self.df - 0.2).clip(0.1) ** 2
        return eta + np.copysign(self.sigma * np.sqrt(self.df * np.expm1(np.minimum(squares, 20.0))), z)

    def safe_curvature(self, y: Floats, eta: Floats, curvature: Floats) -> Floats:
        return (self.df + 1) / (self.df * self.sigma**2 + (y - eta) ** 2)

    def has_mean(self) -> Bools:
        return self.df > 1.1

    def information(self, eta: Floats) -> Floats:
        return np.broadcast_to((self.df + 1) / (self.df + 3) / self.sigma**2, eta.shape)

    def bend_width(self) -> Floats:
        return self.sigma / 2

    @classmethod
    def working(cls, y: Floats, trials: Floats | None) -> Floats:
        return y

    @classmethod
    def unit(cls, working_sd: Floats) -> Floats:
        return working_sd

    @classmethod
    def default_priors(cls, working_sd: Floats) -> dict[str, Default]:
        return Gaussian.default_priors(working_sd) | {"df": ("gamma", 2.0, 0.1)}

    @classmethod
    def limits(cls, least_noise: float, rounding: float) -> Limits:
        # Rounded outcomes tie, and heavy tails would let sigma collapse onto the ties.
        return {"sigma": (max(least_noise, rounding / 10), np.inf)}

    @classmethod
    def start(cls, residual_sd: float) -> dict[str, float]:
        return {"sigma": 0.85 * residual_sd, "df": 8.0}

    @classmethod
    def other_starts(cls, values: Mapping[str, float]) -> list[dict[str, float]]:
        # Outliers with leverage can hold the fit, while most rows would lie far closer to another line.
        return [{"sigma": values["sigma"] / 2.5**step, "df": 1.0} for step in range(1, 20)] if values["df"] < 5 else []
