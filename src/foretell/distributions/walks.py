"""Quantiles and tails of counts, by stepping along the pmf with the ratio of neighbouring terms.

Each kernel gives NaN where the walk would be long or its rounding could change the answer.
Those elements go to the general search, so both routes give the same quantiles.
"""

import math
from typing import ClassVar

import numpy as np

from foretell.arrays import Floats
from foretell.distributions import search
from foretell.distributions.closed import ClosedForm
from foretell.distributions.kernels import Kernel, kernel
from foretell.threads import parallel_map, slices

# The walks that cost about as much as a search: the beta-binomial's cdf is far dearer.
LONGEST_NEGATIVE_BINOMIAL = 2_000
LONGEST_BETA_BINOMIAL = 20_000
# With a skew to the right, the mass this many standard deviations below the mean is under 1e-14.
_DEPTH = 8.0
_DOUBT = 1e-11
_ROUNDING = 1e-15
_THINNING = 101
_SEARCH_BLOCK = 16_384


def _walk(
    k: float, mass: float, ratio: tuple[float, float, float, float], low: float, high: float, doubt: float, most: int
) -> tuple[float, float]:
    """From the count k, with `mass` and nothing below it, return where the cdf passes `low` and `high`."""
    shape, top, bottom, slope = ratio
    held, first, stop = mass, math.nan, k + most
    for side in range(2):
        goal = high if side else low
        while held < goal - doubt and k < stop:
            mass *= (k + shape) * (top - slope * k) / ((k + 1) * (bottom - slope * k))
            held += mass
            k += 1
        found = k if held > goal + doubt and goal > doubt else math.nan
        if not side:
            first = found
    return first, found


def _start(mean: float, variance: float) -> float:
    start = mean - _DEPTH * math.sqrt(variance) if mean > 30 else 0.0
    return float(math.floor(start)) if 30 < start < 1e15 else 0.0


def _log_choose(shape: float, k: float) -> tuple[float, float]:
    """Return log Γ(shape + k) − log Γ(shape) − log k!, and a bound on its rounding error."""
    if k == 0:
        return 0.0, 0.0
    largest = math.lgamma(shape + k)
    return largest - math.lgamma(shape) - math.lgamma(k + 1), _ROUNDING * abs(largest)


@kernel(_walk, _start, _log_choose)
def negative_binomial_quantiles(shapes: Floats, means: Floats, low: Floats, high: Floats, out: Floats) -> None:
    """Find the quantiles at `low` ≤ `high`."""
    for i in range(len(shapes)):
        shape, mean = shapes[i], means[i]
        odds = mean / shape
        variance = mean * (1 + odds)
        k = _start(mean, variance)
        room = LONGEST_NEGATIVE_BINOMIAL - (mean - k)
        if not (mean > 0 and room > 0 and 4 * variance < room * room and shape < 1e12):
            out[:, i] = math.nan
            continue
        log_mass, error = _log_choose(shape, k)
        log_mass -= shape * math.log1p(odds) + (k * math.log1p(shape / mean) if k else 0.0)
        ratio = shape, mean / (shape + mean), 1.0, 0.0
        doubt = _DOUBT + error
        out[0, i], out[1, i] = _walk(k, math.exp(log_mass), ratio, low[i], high[i], doubt, LONGEST_NEGATIVE_BINOMIAL)


@kernel(_walk, _start, _log_choose)
def beta_binomial_quantiles(
    trials: Floats, alphas: Floats, betas: Floats, low: Floats, high: Floats, out: Floats
) -> None:
    """Find the quantiles at `low` ≤ `high`, counting whichever of successes and failures is rarer."""
    for i in range(len(trials)):
        n, a, b = trials[i], min(alphas[i], betas[i]), max(alphas[i], betas[i])
        size, flipped = a + b, alphas[i] > betas[i]
        mean = n * a / size
        variance = mean * b / size * (size + n) / (size + 1)
        k = _start(mean, variance)
        if not (a > 0 and mean - k + 2 * math.sqrt(variance) < LONGEST_BETA_BINOMIAL and size + n < 1e12):
            out[:, i] = math.nan
            continue
        largest = math.lgamma(size + n)
        log_mass = math.lgamma(b + n - k) - math.lgamma(b) + math.lgamma(size) - largest
        if k:
            log_mass += _log_choose(a, k)[0] + math.lgamma(n + 1) - math.lgamma(n - k + 1)
        goals = (1 - high[i], 1 - low[i]) if flipped else (low[i], high[i])
        ratio, doubt = (a, n, b + (n - 1), 1.0), _DOUBT + 3 * _ROUNDING * abs(largest) + _ROUNDING * n / b
        first, last = _walk(k, math.exp(log_mass), ratio, goals[0], goals[1], doubt, int(min(n - k, 1e5)))
        out[0, i], out[1, i] = (n - last, n - first) if flipped else (first, last)


@kernel()
def beta_binomial_tail(counts: Floats, others: Floats, alphas: Floats, betas: Floats, out: Floats) -> None:
    """Find P(Z ≤ k) / P(Z = k), for k successes and `others` failures. A missing count is skipped."""
    for i in range(len(counts)):
        k, j, a, b = counts[i], others[i], alphas[i], betas[i]
        term, total = 1.0, 1.0 if k >= 0 else math.nan
        # With a < 1 the terms may rise again towards zero.
        while k > 0 and (term > 1e-18 * total or a < 1):
            term *= k * (b + j) / ((j + 1) * (a + (k - 1)))
            total += term
            k, j = k - 1, j + 1
        out[0, i] = total


class WalkedCounts(ClosedForm):
    """A law of counts whose quantiles come from a kernel, given the law's parameters and two levels."""

    discrete = True
    _walk: ClassVar[Kernel]

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        level = 1 - q if upper else q
        return self._settled(self._walked(level, level)[0], q, upper)

    def _interval(self, level: float) -> tuple[Floats, Floats]:
        tail = np.asarray((1 - level) / 2)
        lower, upper = self._walked(tail, 1 - tail)
        return self._settled(lower, tail, False), self._settled(upper, tail, True)

    def _walked(self, low: Floats, high: Floats) -> Floats:
        # The spread of a few rows tells how much work there is.
        sample = self._rearranged(lambda values: values[..., ::_THINNING]) if self.shape > (_THINNING**2,) else self
        lengths = np.fmin(6 * np.sqrt(sample._var()), LONGEST_BETA_BINOMIAL)
        steps = math.prod(np.broadcast_shapes(self.shape, low.shape)) * (15 + lengths.sum() / max(lengths.size, 1))
        return self._walk.elementwise(*self._arrays, low, high, outputs=2, steps=steps)

    def _settled(self, walked: Floats, q: Floats, upper: bool) -> Floats:
        found = np.asarray(walked)
        if not (left := np.isnan(found)).any():
            return found
        levels, *parameters = (np.broadcast_to(values, left.shape)[left] for values in (q, *self._arrays))

        def searched(part: slice) -> Floats:
            return search.quantile(type(self)(*(values[part] for values in parameters)), levels[part], upper)

        found[left] = np.concatenate(parallel_map(searched, slices(levels.size, _SEARCH_BLOCK)))
        return found
