"""The Lomax law: exponential waits whose rate is gamma."""

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.distributions.closed import ClosedForm


class Lomax(ClosedForm):
    """The law with P(Z > x) = (1 + x / scale) ** -shape.

    >>> Lomax(3, 4).mean()
    2.0
    """

    law = "lomax"
    _ends = (0.0, np.inf)

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        super().__init__(shape, scale)
        self._shape, self._scale = self._arrays

    def _logp(self, x: Floats) -> Floats:
        return np.log(self._shape / self._scale) - (self._shape + 1) * np.log1p(x / self._scale)

    def _cdf(self, x: Floats) -> Floats:
        return -np.expm1(self._logsf(x))

    def _logsf(self, x: Floats) -> Floats:
        return -self._shape * np.log1p(x / self._scale)

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        return self._scale * np.expm1(-(np.log(q) if upper else np.log1p(-q)) / self._shape)

    def _mean(self) -> Floats:
        return self._scale / np.maximum(self._shape - 1, 0)

    def _var(self) -> Floats:
        return self._mean() ** 2 * self._shape / np.maximum(self._shape - 2, 0)

    def _mode(self) -> Floats:
        return 0 * self._scale
