"""The beta-binomial law: binomial counts whose probability is beta."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainccinv, betaincinv

from foretell.arrays import Floats
from foretell.distributions import walks
from foretell.distributions.beta_race import log_beta_below
from foretell.distributions.special import log_binomial, log_logit_beta_density


class BetaBinomialLaw(walks.WalkedCounts):
    """Successes in `trials` that share one Beta(a, b) probability. With b = 0 every trial succeeds.

    >>> BetaBinomialLaw(30, 4, 28).interval()
    (0.0, 9.0)
    """

    law = "beta_binomial"
    _walk = walks.beta_binomial_quantiles

    def __init__(self, trials: ArrayLike, a: ArrayLike, b: ArrayLike) -> None:
        super().__init__(trials, a, b)
        self._trials, self._a, self._b = self._arrays

    def _support(self) -> tuple[Floats, Floats]:
        return self._trials * (self._b == 0), self._trials

    def _logp(self, x: Floats) -> Floats:
        return _log_mass(x, self._trials - x, self._a, self._b)

    def _ratio(self, k: Floats) -> Floats:
        return (k + self._a) * (self._trials - k) / ((k + 1) * (self._b + (self._trials - k - 1)))

    def _logcdf(self, x: Floats) -> Floats:
        return self._log_tail(x, upper=False)

    def _logsf(self, x: Floats) -> Floats:
        return self._log_tail(x, upper=True)

    def _log_tail(self, x: Floats, upper: bool) -> Floats:
        # Work out the tail that lies away from the mean, as the lower tail of successes or of failures.
        x, n, a, b, sd = np.broadcast_arrays(x, *self._arrays, np.sqrt(self._var()))
        above = x + 0.5 >= self._mean()
        k, a, b = np.where(above, n - x - 1, x), np.where(above, b, a), np.where(above, a, b)
        possible = (k >= 0) & (k < n) & (b > 0) & (a > 0)
        lengths = np.where(a < 1, k, np.minimum(k, 20 * sd))
        short = possible & (lengths < walks.LONGEST_BETA_BINOMIAL)
        steps = lengths.sum(where=short) + x.size
        sums = walks.beta_binomial_tail.elementwise(np.where(short, k, np.nan), n - k, a, b, outputs=1, steps=steps)
        found = np.where(possible, _log_mass(k, n - k, a, b) + np.log(sums[0]), -np.inf)
        if (long := possible & ~short).any():
            # Z ≤ k just when θ is below the (k + 1)th least of n uniform variables.
            found[long] = log_beta_below(a[long], b[long], k[long] + 1, (n - k)[long])
        found = np.minimum(found, 0) + 0 * n
        return np.where(above == upper, found, np.log(-np.expm1(found)))

    def _quantile_guess(self, q: Floats, upper: bool) -> tuple[Floats, Floats]:
        # The beta law with the same mean and variance as Z / n.
        shrink = np.maximum(self._trials - 1, 0.5) / (self._a + self._b + self._trials)
        share = (betainccinv if upper else betaincinv)(self._a * shrink, self._b * shrink, q)
        return np.round(self._trials * share), np.sqrt(self._var())

    def _mean(self) -> Floats:
        return self._trials * (self._a / (self._a + self._b))

    def _var(self) -> Floats:
        size = self._a + self._b
        return self._mean() * (self._b / size) * ((size + self._trials) / (size + 1))

    def _mode(self) -> Floats:
        n, a, b = self._arrays
        peak = np.clip(np.ceil((n + 1) * (a - 1) / (a + b - 2)) - 1, 0, n)
        return np.where((a <= 1) | (b <= 1), n * (a > b), peak)

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        chance = rng.beta(self._a, np.maximum(self._b, np.finfo(float).tiny), shape)
        return rng.binomial(self._trials.astype(np.int64), chance).astype(np.float64)


def _log_mass(k: Floats, j: Floats, a: Floats, b: Floats) -> Floats:
    """Bayes' rule at the posterior mean: likelihood times prior over posterior, each in saddle-point form."""
    size = a + b + k + j
    p, q = (a + k) / size, (b + j) / size
    mass = log_binomial(k, j, p, q) + log_logit_beta_density(p, q, a, b) - log_logit_beta_density(p, q, a + k, b + j)
    return np.where(b == 0, np.log(1.0 * (j == 0)), mass)
