"""The negative binomial law: Poisson counts whose mean is gamma."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammainccinv, gammaincinv

from foretell.arrays import Floats
from foretell.distributions import walks
from foretell.distributions.draws import poisson_draws
from foretell.distributions.special import log_beta_cdf, log_negative_binomial


class NegativeBinomial(walks.WalkedCounts):
    """Counts with this mean, and variance mean + mean² / shape.

    >>> NegativeBinomial(shape=2, mean=4).var()
    12.0
    """

    law = "negative_binomial"
    _walk = walks.negative_binomial_quantiles
    _ends = (0.0, np.inf)

    def __init__(self, shape: ArrayLike, mean: ArrayLike) -> None:
        super().__init__(shape, mean)
        self._shape, self._centre = self._arrays

    def _chances(self) -> tuple[Floats, Floats]:
        size = self._shape + self._centre
        return self._shape / size, self._centre / size

    def _logp(self, x: Floats) -> Floats:
        return log_negative_binomial(x, self._shape, self._centre)

    def _logcdf(self, x: Floats) -> Floats:
        stop, go = self._chances()
        return log_beta_cdf(stop, go, self._shape, x + 1)

    def _logsf(self, x: Floats) -> Floats:
        stop, go = self._chances()
        return log_beta_cdf(go, stop, x + 1, self._shape)

    def _ratio(self, k: Floats) -> Floats:
        return (k + self._shape) / (k + 1) * self._chances()[1]

    def _quantile_guess(self, q: Floats, upper: bool) -> tuple[Floats, Floats]:
        # The shifted gamma law with the same mean, variance and skewness.
        scale = 0.5 + self._centre / self._shape
        shape = self._var() / scale**2
        x = self._centre + scale * ((gammainccinv if upper else gammaincinv)(shape, q) - shape)
        return np.ceil(x - 0.5), np.sqrt(self._var())

    def _mean(self) -> Floats:
        return self._centre

    def _var(self) -> Floats:
        return self._centre * (1 + self._centre / self._shape)

    def _mode(self) -> Floats:
        return np.maximum(np.ceil(self._centre * (self._shape - 1) / self._shape) - 1, 0)

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return poisson_draws(rng.standard_gamma(self._shape, shape) * (self._centre / self._shape), rng)
