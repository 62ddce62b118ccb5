"""The normal law."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf, log_ndtr, ndtr, ndtri

from foretell.arrays import Floats
from foretell.distributions.closed import ClosedForm
from foretell.distributions.special import LOG_ROOT_TAU


class Normal(ClosedForm):
    """The normal law with this mean and standard deviation.

    >>> Normal(1, 2).cdf(1)
    0.5
    """

    law = "normal"

    def __init__(self, mean: ArrayLike, sd: ArrayLike) -> None:
        super().__init__(mean, sd)
        self._centre, self._sd = self._arrays

    def _logp(self, x: Floats) -> Floats:
        return -0.5 * ((x - self._centre) / self._sd) ** 2 - np.log(self._sd) - LOG_ROOT_TAU

    def _cdf(self, x: Floats) -> Floats:
        return ndtr((x - self._centre) / self._sd)

    def _sf(self, x: Floats) -> Floats:
        return ndtr((self._centre - x) / self._sd)

    def _logcdf(self, x: Floats) -> Floats:
        return log_ndtr((x - self._centre) / self._sd)

    def _logsf(self, x: Floats) -> Floats:
        return log_ndtr((self._centre - x) / self._sd)

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        return self._centre + self._sd * (-ndtri(q) if upper else ndtri(q))

    def _mean(self) -> Floats:
        return self._centre

    def _var(self) -> Floats:
        return self._sd**2

    def _mode(self) -> Floats:
        return self._centre

    def _crps(self, y: Floats) -> Floats:
        z = (y - self._centre) / self._sd
        return self._sd * (z * erf(z / np.sqrt(2)) + 2 * np.exp(-0.5 * z**2 - LOG_ROOT_TAU) - 1 / np.sqrt(np.pi))

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return self._centre + self._sd * rng.standard_normal(shape)
