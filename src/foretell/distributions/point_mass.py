"""The law of a known value."""

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.distributions.closed import ClosedForm, number_text


class PointMass(ClosedForm):
    """All the probability on one value, where the density is infinite.

    >>> PointMass(3).interval()
    (3.0, 3.0)
    """

    law = "fixed"

    def __init__(self, value: ArrayLike) -> None:
        super().__init__(value)
        (self._value,) = self._arrays

    def _support(self) -> tuple[Floats, Floats]:
        return self._value, self._value

    def _logp(self, x: Floats) -> Floats:
        return 0 * (x - self._value) + np.inf

    def _cdf(self, x: Floats) -> Floats:
        return np.heaviside(x - self._value, 1.0)

    def _sf(self, x: Floats) -> Floats:
        return np.heaviside(self._value - x, 0.0)

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        return self._value + 0 * q

    def _mean(self) -> Floats:
        return self._value

    def _var(self) -> Floats:
        return 0 * self._value

    def _mode(self) -> Floats:
        return self._value

    def _crps(self, y: Floats) -> Floats:
        return np.abs(y - self._value)

    def __str__(self) -> str:
        return super().__str__() if self.shape else number_text(self._value)
