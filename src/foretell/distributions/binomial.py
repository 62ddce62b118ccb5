"""The binomial law."""

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.distributions.closed import ClosedForm
from foretell.distributions.special import log_beta_cdf, log_binomial


class Binomial(ClosedForm):
    """The number of successes in `trials`, each with this probability.

    >>> Binomial(30, 0.125).mean()
    3.75
    """

    law = "binomial"
    discrete = True

    def __init__(self, trials: ArrayLike, probability: ArrayLike) -> None:
        super().__init__(trials, probability)
        self._trials, self._probability = self._arrays

    def _support(self) -> tuple[Floats, Floats]:
        return 0 * self._trials, self._trials

    def _logp(self, x: Floats) -> Floats:
        return log_binomial(x, self._trials - x, self._probability, 1 - self._probability)

    def _logcdf(self, x: Floats) -> Floats:
        p = self._probability
        return np.where(x >= self._trials, 0.0, log_beta_cdf(1 - p, p, self._trials - x, x + 1))

    def _logsf(self, x: Floats) -> Floats:
        p = self._probability
        return np.where(x >= self._trials, -np.inf, log_beta_cdf(p, 1 - p, x + 1, self._trials - x))

    def _ratio(self, k: Floats) -> Floats:
        return (self._trials - k) / (k + 1) * (self._probability / (1 - self._probability))

    def _mean(self) -> Floats:
        return self._trials * self._probability

    def _var(self) -> Floats:
        return self._mean() * (1 - self._probability)

    def _mode(self) -> Floats:
        return np.maximum(np.ceil((self._trials + 1) * self._probability) - 1, 0)

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return rng.binomial(self._trials.astype(np.int64), self._probability, shape).astype(np.float64)
