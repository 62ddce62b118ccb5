"""Links: how a linear predictor η sets a mean."""

from abc import ABC, abstractmethod
from operator import itemgetter

import numpy as np
from scipy import special

from foretell.arrays import Floats
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.rules import hermite

# Largest sd of η for which each Gauss–Hermite rule gives the mean and variance to about six digits.
_MOMENT_SDS = np.array([0.03, 0.25, 1.0])
_MOMENT_NODES = (3, 8, 24, 120)


class Link(ABC):
    """An increasing map from η to a mean (per trial)."""

    bounds: tuple[float, float]

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """The mean at `eta`."""

    @abstractmethod
    def eta(self, mean: Floats) -> Floats:
        """The inverse of `mean`."""

    @abstractmethod
    def log_slope(self, eta: Floats) -> Floats:
        """The log derivative of `mean`."""

    def moments(self, eta: Bell) -> tuple[Floats, Floats]:
        """The expectation and variance of the mean when η has the law `eta`."""
        grades = np.maximum(np.searchsorted(_MOMENT_SDS, eta.sd), 0 if eta.bend is None else 2)
        first, spread = np.empty((2, *eta.sd.shape))
        for grade in range(grades.min(initial=3), grades.max(initial=0) + 1):
            picked = grades == grade
            nodes, weights = hermite(_MOMENT_NODES[grade])
            means = self.mean(eta.map(itemgetter(picked)).at(nodes[:, None]))
            first[picked] = centre = weights @ means
            spread[picked] = weights @ (means - centre) ** 2
        return first, spread


class Identity(Link):
    bounds = (-np.inf, np.inf)

    def mean(self, eta: Floats) -> Floats:
        return eta

    def eta(self, mean: Floats) -> Floats:
        return mean

    def log_slope(self, eta: Floats) -> Floats:
        return np.zeros_like(eta)

    def moments(self, eta: Bell) -> tuple[Floats, Floats]:
        return eta.mean, eta.sd**2


class Log(Link):
    bounds = (0.0, np.inf)

    def mean(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def eta(self, mean: Floats) -> Floats:
        return np.log(mean)

    def log_slope(self, eta: Floats) -> Floats:
        return eta

    def moments(self, eta: Bell) -> tuple[Floats, Floats]:
        if eta.bend is not None:
            return super().moments(eta)
        first = np.exp(eta.mean + eta.sd**2 / 2)
        return first, first**2 * np.expm1(eta.sd**2)


class Logit(Link):
    bounds = (0.0, 1.0)

    def mean(self, eta: Floats) -> Floats:
        return 1 / (1 + np.exp(-np.maximum(eta, -700.0)))

    def eta(self, mean: Floats) -> Floats:
        return special.logit(mean)

    def log_slope(self, eta: Floats) -> Floats:
        return special.log_expit(eta) + special.log_expit(-eta)


class Between(Link):
    """The whole line onto an interval whose lower end, at least, is finite."""

    def __init__(self, low: float, high: float) -> None:
        self.bounds = (low, high)
        self._link: Link = Log() if high == np.inf else Logit()
        self._length = 1.0 if high == np.inf else high - low

    def mean(self, eta: Floats) -> Floats:
        return self.bounds[0] + self._length * self._link.mean(eta)

    def eta(self, mean: Floats) -> Floats:
        return self._link.eta((mean - self.bounds[0]) / self._length)

    def log_slope(self, eta: Floats) -> Floats:
        return np.log(self._length) + self._link.log_slope(eta)


def onto(low: float, high: float) -> Link:
    """The link whose means fill the interval from `low` to `high`."""
    return IDENTITY if low == -np.inf else Between(low, high)


IDENTITY, LOG, LOGIT = Identity(), Log(), Logit()
