"""The beta prime law: a ratio of gamma variables, such as a sum of waits whose rate is gamma."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, ndtri, polygamma

from foretell.arrays import Floats
from foretell.distributions.closed import ClosedForm
from foretell.distributions.special import log_beta_cdf, log_beta_density


class BetaPrime(ClosedForm):
    """The law of scale × X / Y, for independent gamma variables with shapes `a` and `b`.

    >>> BetaPrime(2, 3, 10).mean()
    10.0
    """

    law = "beta_prime"
    _ends = (0.0, np.inf)

    def __init__(self, a: ArrayLike, b: ArrayLike, scale: ArrayLike) -> None:
        super().__init__(a, b, scale)
        self._a, self._b, self._scale = self._arrays

    def _shares(self, x: Floats) -> tuple[Floats, Floats]:
        return x / (x + self._scale), self._scale / (x + self._scale)

    def _logp(self, x: Floats) -> Floats:
        share, rest = self._shares(x)
        return log_beta_density(share, rest, self._a, self._b) + 2 * np.log(rest) - np.log(self._scale)

    def _logcdf(self, x: Floats) -> Floats:
        share, rest = self._shares(x)
        return log_beta_cdf(share, rest, self._a, self._b)

    def _logsf(self, x: Floats) -> Floats:
        share, rest = self._shares(x)
        return log_beta_cdf(rest, share, self._b, self._a)

    def _quantile_guess(self, q: Floats, upper: bool) -> tuple[Floats, Floats]:
        sd = np.sqrt(polygamma(1, self._a) + polygamma(1, self._b))
        x = self._scale * np.exp(digamma(self._a) - digamma(self._b) + sd * (-ndtri(q) if upper else ndtri(q)))
        return x, x * sd

    def _mean(self) -> Floats:
        return self._scale * self._a / np.maximum(self._b - 1, 0)

    def _var(self) -> Floats:
        return self._mean() ** 2 * (self._a + np.maximum(self._b - 1, 0)) / (self._a * np.maximum(self._b - 2, 0))

    def _mode(self) -> Floats:
        return self._scale * np.maximum(self._a - 1, 0) / (self._b + 1)

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return self._scale * rng.standard_gamma(self._a, shape) / rng.standard_gamma(self._b, shape)
