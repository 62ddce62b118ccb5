"""The gamma law."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammainccinv, gammaincinv

from foretell.arrays import Floats
from foretell.distributions.closed import ClosedForm
from foretell.distributions.special import log_gamma_density, log_gamma_tail


class Gamma(ClosedForm):
    """The gamma law, with mean shape / rate.

    >>> Gamma(6, 2).mean()
    3.0
    """

    law = "gamma"
    _ends = (0.0, np.inf)

    def __init__(self, shape: ArrayLike, rate: ArrayLike) -> None:
        super().__init__(shape, rate)
        self._shape, self._rate = self._arrays

    def _logp(self, x: Floats) -> Floats:
        return log_gamma_density(x * self._rate, self._shape) + np.log(self._rate)

    def _logcdf(self, x: Floats) -> Floats:
        return log_gamma_tail(self._shape, x * self._rate, upper=False)

    def _logsf(self, x: Floats) -> Floats:
        return log_gamma_tail(self._shape, x * self._rate, upper=True)

    def _quantile_guess(self, q: Floats, upper: bool) -> tuple[Floats, Floats]:
        # SciPy's inverse drifts in the tails of a large shape, so the search confirms it.
        x = (gammainccinv if upper else gammaincinv)(self._shape, q) / self._rate
        return np.maximum(x, np.finfo(float).tiny), x / np.sqrt(self._shape)

    def _mean(self) -> Floats:
        return self._shape / self._rate

    def _var(self) -> Floats:
        return self._shape / self._rate**2

    def _mode(self) -> Floats:
        return np.maximum(self._shape - 1, 0) / self._rate

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return rng.standard_gamma(self._shape, shape) / self._rate
