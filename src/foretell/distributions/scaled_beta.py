"""A beta variable times a constant: one share of a whole, once another share is known."""

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.distributions.beta import Beta
from foretell.distributions.closed import ClosedForm


class ScaledBeta(ClosedForm):
    """The law of scale × Beta(a, b). With b = 0 it is the constant `scale`.

    >>> ScaledBeta(1, 3, 0.8).mean()
    0.2
    """

    law = "scaled_beta"

    def __init__(self, a: ArrayLike, b: ArrayLike, scale: ArrayLike) -> None:
        super().__init__(a, b, scale)
        self._share, self._scale = Beta(self._arrays[0], np.maximum(self._arrays[1], 1e-100)), self._arrays[2]

    def _support(self) -> tuple[Floats, Floats]:
        return 0 * self._scale, self._scale

    def _logp(self, x: Floats) -> Floats:
        return self._share._logp(x / self._scale) - np.log(self._scale)

    def _logcdf(self, x: Floats) -> Floats:
        return self._share._logcdf(x / self._scale)

    def _logsf(self, x: Floats) -> Floats:
        return self._share._logsf(x / self._scale)

    def _mean(self) -> Floats:
        return self._scale * self._share._mean()

    def _var(self) -> Floats:
        return self._scale**2 * self._share._var()

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return self._scale * self._share._draw(shape, rng)
