"""The inverse gamma law."""

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.distributions.closed import ClosedForm
from foretell.distributions.gamma import Gamma
from foretell.distributions.special import log_gamma_tail, log_poisson


class InverseGamma(ClosedForm):
    """The law of 1 / X, where X is gamma with this shape and with rate `scale`.

    >>> InverseGamma(3, 4).mean()
    2.0
    """

    law = "inverse_gamma"
    _ends = (0.0, np.inf)

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        super().__init__(shape, scale)
        self._shape, self._scale = self._arrays

    def _logp(self, x: Floats) -> Floats:
        density = log_poisson(self._shape, self._scale / x) + np.log(self._shape / x)
        return np.where(x == 0, -np.inf * self._scale, density)

    def _logcdf(self, x: Floats) -> Floats:
        return log_gamma_tail(self._shape, self._scale / x, upper=True)

    def _logsf(self, x: Floats) -> Floats:
        return log_gamma_tail(self._shape, self._scale / x, upper=False)

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        return 1 / Gamma(self._shape, self._scale)._quantile(q, not upper)

    def _mean(self) -> Floats:
        return self._scale / np.maximum(self._shape - 1, 0)

    def _var(self) -> Floats:
        return self._mean() ** 2 / np.maximum(self._shape - 2, 0)

    def _mode(self) -> Floats:
        return self._scale / (self._shape + 1)

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return self._scale / rng.standard_gamma(self._shape, shape)
