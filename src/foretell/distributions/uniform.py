"""The uniform law."""

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.distributions.closed import ClosedForm


class Uniform(ClosedForm):
    """The flat law between `low` and `high`.

    >>> Uniform(2, 6).cdf(3)
    0.25
    """

    law = "uniform"

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        super().__init__(low, high)
        self._low, self._high = self._arrays

    def _support(self) -> tuple[Floats, Floats]:
        return self._low, self._high

    def _logp(self, x: Floats) -> Floats:
        return 0 * x - np.log(self._high - self._low)

    def _cdf(self, x: Floats) -> Floats:
        return (x - self._low) / (self._high - self._low)

    def _sf(self, x: Floats) -> Floats:
        return (self._high - x) / (self._high - self._low)

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        step = q * (self._high - self._low)
        return self._high - step if upper else self._low + step

    def _mean(self) -> Floats:
        return (self._low + self._high) / 2

    def _var(self) -> Floats:
        return (self._high - self._low) ** 2 / 12

    def _mode(self) -> Floats:
        return self._mean()
