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

# Problems that walk side by side, and their steps between two looks at which are done. With many more steps
# the compiler no longer unrolls them, and then takes one lane at a time.
_LANES, _STRIDE = 64, 12
# Where each field of the lanes begins. The next mass is this one times
# (k + shape) (top − slope k) / ((k + 1) (bottom + top − slope (k + 1))), and `held` is all the mass before k.
_K, _MASS, _SHAPE, _TOP, _BOTTOM, _SLOPE, _LEVEL, _HELD, _LAST = range(0, 9 * _LANES, _LANES)


def _advance(state: Floats, lanes: int) -> None:
    """Step every lane, up to its quantile. There is no branch, so the processor steps several lanes at once."""
    for at in range(lanes):
        k, mass, held, level = state[_K + at], state[_MASS + at], state[_HELD + at], state[_LEVEL + at]
        bottom, slope = state[_BOTTOM + at], state[_SLOPE + at]
        # The factors run on past the quantile, so that no division waits for a comparison.
        rising, count, left = k + state[_SHAPE + at], k + 1, state[_TOP + at] - slope * k
        for _ in range(_STRIDE):
            ratio = rising * left / (count * (bottom + (left - slope)))
            rising, count, left = rising + 1, count + 1, left - slope
            is_short = held + mass < level
            held = held + mass if is_short else held
            mass *= ratio if is_short else 1.0
            k += 1.0 if is_short else 0.0
        state[_K + at], state[_MASS + at], state[_HELD + at] = k, mass, held


def _walk(problems: Floats, longest: int, out: Floats) -> None:
    """Find where each cdf passes its two levels, or with one row of `out` its one level.

    A row of `problems` has a lane's first seven fields, the mass as its log, then the second level and the doubt in
    the cdf. A lane that is done takes the next problem, so a long walk holds up no other.
    """
    for row in range(len(problems)):
        problems[row, 1] = math.exp(problems[row, 1])
    lanes, sides = min(len(problems), _LANES), len(out)
    # Numba need not check an unsigned index for counting from the end.
    stopped, owner = np.arange(lanes + 1).astype(np.uint32), np.zeros(lanes, np.uint32)
    state, side = np.ones(_LAST + _LANES), np.full(lanes, sides, np.uint32)
    count, following, done = lanes, 0, 0
    while done < sides * len(problems):
        for at in stopped[:count]:
            if side[at] < sides:
                state[_LEVEL + at] = problems[owner[at], 7]
            elif following < len(problems):
                for field in range(7):
                    state[field * _LANES + at] = problems[following, field]
                state[_HELD + at], state[_LAST + at] = 0.0, problems[following, 0] + longest
                owner[at], side[at] = following, 0
                following += 1
        _advance(state, lanes)
        count = 0
        for at in range(lanes):
            mass = state[_MASS + at]
            is_going = (state[_HELD + at] + mass < state[_LEVEL + at]) & (state[_K + at] < state[_LAST + at])
            stopped[count] = at
            count += (side[at] < sides) & ~(is_going & (mass > 0))
        for at in stopped[:count]:
            gap, doubt = state[_LEVEL + at] - state[_HELD + at], problems[owner[at], 8]
            out[side[at], owner[at]] = state[_K + at] if doubt < gap < state[_MASS + at] - doubt else math.nan
            side[at] += 1
        done += count


def _put(problems: Floats, row: int, fields: tuple[float, ...]) -> None:
    """Fill a row. Assigning the tuple to it would take Numba twice as long."""
    for field in range(len(fields)):
        problems[row, field] = fields[field]


def _start(mean: float, variance: float) -> float:
    start = mean - _DEPTH * math.sqrt(variance) if mean > 30 else 0.0
    return float(math.floor(start)) if 30 < start < 1e15 else 0.0


def _log1p(x: float) -> float:
    """log(1 + x), with the rounding of the sum put back. It takes half the time of the library's."""
    return math.log(1 + x) + (x - (1 + x - 1)) / (1 + x)


def _log_choose(shape: float, k: float) -> tuple[float, float]:
    """Return log Γ(shape + k) − log Γ(shape) − log k!, and a bound on its rounding error."""
    if k == 0:
        return 0.0, 0.0
    largest = math.lgamma(shape + k)
    return largest - math.lgamma(shape) - math.lgamma(k + 1), _ROUNDING * abs(largest)


@kernel(_walk, _advance, _put, _start, _log_choose, _log1p)
def negative_binomial_quantiles(shapes: Floats, means: Floats, low: Floats, high: Floats, out: Floats) -> None:
    """Find the quantiles at `low` ≤ `high`."""
    problems = np.empty((len(shapes), 9))
    for i in range(len(shapes)):
        shape, mean = shapes[i], means[i]
        odds = mean / shape
        variance = mean * (1 + odds)
        k, log_mass, error = _start(mean, variance), -math.inf, 0.0
        room = LONGEST_NEGATIVE_BINOMIAL - (mean - k)
        if mean > 0 and room > 0 and 4 * variance < room * room and shape < 1e12:
            log_mass, error = _log_choose(shape, k)
            log_mass -= shape * _log1p(odds) + (k * _log1p(shape / mean) if k else 0.0)
        _put(problems, i, (k, log_mass, shape, odds, 1.0, 0.0, low[i], high[i], _DOUBT + error))
    _walk(problems, LONGEST_NEGATIVE_BINOMIAL, out)


@kernel(_walk, _advance, _put, _start, _log_choose)
def beta_binomial_quantiles(
    trials: Floats, alphas: Floats, betas: Floats, low: Floats, high: Floats, out: Floats
) -> None:
    """Find the quantiles at `low` ≤ `high`, counting whichever of successes and failures is rarer."""
    problems = np.empty((len(trials), 9))
    for i in range(len(trials)):
        n, a, b = trials[i], min(alphas[i], betas[i]), max(alphas[i], betas[i])
        size = a + b
        mean = n * a / size
        variance = mean * b / size * (size + n) / (size + 1)
        k, log_mass, largest = _start(mean, variance), -math.inf, 0.0
        if a > 0 and mean - k + 2 * math.sqrt(variance) < LONGEST_BETA_BINOMIAL and size + n < 1e12:
            largest = math.lgamma(size + n)
            log_mass = math.lgamma(b + n - k) - math.lgamma(b) + math.lgamma(size) - largest
            if k:
                log_mass += _log_choose(a, k)[0] + math.lgamma(n + 1) - math.lgamma(n - k + 1)
        first, last = (1 - high[i], 1 - low[i]) if alphas[i] > betas[i] else (low[i], high[i])
        _put(problems, i, (k, log_mass, a, n, b, 1.0, first, last, _DOUBT + 3 * _ROUNDING * abs(largest)))
    _walk(problems, 5 * LONGEST_BETA_BINOMIAL, out)
    for i in range(len(trials)):
        if alphas[i] > betas[i]:
            out[0, i], out[-1, i] = trials[i] - out[-1, i], trials[i] - out[0, i]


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
        return self._settled(self._walked(level, level, 1)[0], q, upper)

    def _interval(self, level: float) -> tuple[Floats, Floats]:
        tail = np.asarray((1 - level) / 2)
        lower, upper = self._walked(tail, 1 - tail, 2)
        return self._settled(lower, tail, False), self._settled(upper, tail, True)

    def _walked(self, low: Floats, high: Floats, outputs: int) -> Floats:
        # The spread of a few rows tells how much work there is.
        sample = self._rearranged(lambda values: values[..., ::_THINNING]) if self.shape > (_THINNING**2,) else self
        lengths = np.fmin(6 * np.sqrt(sample._var()), LONGEST_BETA_BINOMIAL)
        steps = math.prod(np.broadcast_shapes(self.shape, low.shape)) * (15 + lengths.sum() / max(lengths.size, 1))
        return self._walk.elementwise(*self._arrays, low, high, outputs=outputs, steps=steps)

    def _settled(self, walked: Floats, q: Floats, upper: bool) -> Floats:
        found = np.asarray(walked)
        if not (left := np.isnan(found)).any():
            return found
        levels, *parameters = (np.broadcast_to(values, left.shape)[left] for values in (q, *self._arrays))

        def searched(part: slice) -> Floats:
            return search.quantile(type(self)(*(values[part] for values in parameters)), levels[part], upper)

        found[left] = np.concatenate(parallel_map(searched, slices(levels.size, _SEARCH_BLOCK)))
        return found
