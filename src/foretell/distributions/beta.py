"""The beta law."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainccinv, betaincinv

from foretell.arrays import Floats
from foretell.distributions.closed import ClosedForm
from foretell.distributions.special import log_beta_cdf, log_beta_density


class Beta(ClosedForm):
    """The beta law, with mean a / (a + b).

    >>> Beta(4, 28).mean()
    0.125
    """

    law = "beta"
    _ends = (0.0, 1.0)

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        super().__init__(a, b)
        self._a, self._b = self._arrays

    def _logp(self, x: Floats) -> Floats:
        return log_beta_density(x, 1 - x, self._a, self._b)

    def _logcdf(self, x: Floats) -> Floats:
        return log_beta_cdf(x, 1 - x, self._a, self._b)

    def _logsf(self, x: Floats) -> Floats:
        return log_beta_cdf(1 - x, x, self._b, self._a)

    def _quantile_guess(self, q: Floats, upper: bool) -> tuple[Floats, Floats]:
        # SciPy's inverse can fail for extreme shapes, so the search confirms it.
        x = np.clip((betainccinv if upper else betaincinv)(self._a, self._b, q), np.finfo(float).tiny, 1 - 2**-53)
        return x, x * (1 - x) * np.sqrt(1 / self._a + 1 / self._b)

    def _mean(self) -> Floats:
        return self._a / (self._a + self._b)

    def _var(self) -> Floats:
        size = self._a + self._b
        return (self._a / size) * (self._b / size) / (size + 1)

    def _mode(self) -> Floats:
        a, b = self._a, self._b
        edge = np.where((a == 1) & (b == 1), 0.5, a > b)
        return np.where((a <= 1) | (b <= 1), edge, (a - 1) / (a + b - 2))

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return rng.beta(self._a, self._b, shape)
