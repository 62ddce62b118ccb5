"""The exponential law."""

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.distributions.closed import ClosedForm


class Exponential(ClosedForm):
    """The exponential law, with mean 1 / rate.

    >>> Exponential(4).mean()
    0.25
    """

    law = "exponential"
    _ends = (0.0, np.inf)

    def __init__(self, rate: ArrayLike) -> None:
        super().__init__(rate)
        (self._rate,) = self._arrays

    def _logp(self, x: Floats) -> Floats:
        return np.log(self._rate) - self._rate * x

    def _cdf(self, x: Floats) -> Floats:
        return -np.expm1(-self._rate * x)

    def _logsf(self, x: Floats) -> Floats:
        return -self._rate * x

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        return -(np.log(q) if upper else np.log1p(-q)) / self._rate

    def _mean(self) -> Floats:
        return 1 / self._rate

    def _var(self) -> Floats:
        return 1 / self._rate**2

    def _mode(self) -> Floats:
        return 0 * self._rate

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return rng.standard_exponential(shape) / self._rate
