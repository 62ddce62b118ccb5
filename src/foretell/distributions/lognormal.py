"""The lognormal law."""

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.distributions.closed import ClosedForm
from foretell.distributions.normal import Normal


class LogNormal(ClosedForm):
    """The law whose logarithm is normal with mean `meanlog` and standard deviation `sdlog`.

    >>> LogNormal(0, 2).median()
    1.0
    """

    law = "lognormal"
    _ends = (0.0, np.inf)

    def __init__(self, meanlog: ArrayLike, sdlog: ArrayLike) -> None:
        super().__init__(meanlog, sdlog)
        self._meanlog, self._sdlog = self._arrays
        self._log = Normal(*self._arrays)

    def _logp(self, x: Floats) -> Floats:
        return np.where(x == 0, -np.inf * self._sdlog, self._log._logp(np.log(x)) - np.log(x))

    def _logcdf(self, x: Floats) -> Floats:
        return self._log._logcdf(np.log(x))

    def _logsf(self, x: Floats) -> Floats:
        return self._log._logsf(np.log(x))

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        return np.exp(self._log._quantile(q, upper))

    def _mean(self) -> Floats:
        return np.exp(self._meanlog + self._sdlog**2 / 2)

    def _var(self) -> Floats:
        return np.expm1(self._sdlog**2) * self._mean() ** 2

    def _mode(self) -> Floats:
        return np.exp(self._meanlog - self._sdlog**2)

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return np.exp(self._log._draw(shape, rng))
