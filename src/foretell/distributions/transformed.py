"""The law of f(Z) for a monotone f, which is inverted and differentiated numerically."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import exprel

from foretell.arrays import Bools, Floats, Ints
from foretell.distributions.base import Distribution
from foretell.distributions.expectation import average
from foretell.distributions.quadrature import Integrand
from foretell.distributions.row_function import RowFunction
from foretell.distributions.search import at_scores, bisect
from foretell.errors import InputError

# f must be monotone between these normal scores, which leave out a probability of 1e-9 on each side.
_SCORES = np.array([-6, -4, -2.5, -1.5, -0.7, 0, 0.7, 1.5, 2.5, 4, 6])[:, None]
_CHECKS = 1 << 20


def transform(base: Distribution, f: Callable[[Any], Any]) -> Transformed:
    """Return the law of f(Z), after checking that `f` is monotone wherever Z has probability."""
    if base.discrete:
        raise InputError("transform needs a continuous distribution; for counts, use expect(f) or apply f to rvs()")
    knots = at_scores(base, _SCORES)
    function, rows = RowFunction(f, knots[len(knots) // 2]), np.arange(knots.shape[1])
    sign = _direction(function, knots, rows)
    low, high = (
        _reach(function, knots[side], knots[side] - knots[-1 - side], end, sign, rows)
        for side, end in zip((0, -1), base._support(), strict=True)
    )
    return Transformed(base, function, rows, np.array([sign, low, high, knots[6] - knots[4]]))


def _direction(f: RowFunction, knots: Floats, rows: Ints) -> Floats:
    """Return 1 for each row where f rises, and −1 where it falls."""
    shares = np.linspace(0, 1, np.clip(_CHECKS // max(rows.size, 1), 5, 200))[:, None]
    rises, falls = np.zeros((2, rows.size), dtype=bool)
    for left, right in pairwise(knots):
        x = np.clip(left + (right - left) * shares, left, right)
        values = f(x, rows)
        if (undefined := np.isnan(values) & ~np.isnan(x)).any():
            raise InputError(f"f is not defined at {x[undefined][0]:.6g}, where the distribution has probability")
        change, noise = np.diff(values, axis=0), 1e-14 * np.minimum(np.abs(values[1:]), np.abs(values[:-1]))
        rises, falls = rises | (change > noise).any(axis=0), falls | (change < -noise).any(axis=0)
    if (both := rises & falls).any():
        low, high = knots[[0, -1], np.argmax(both)]
        raise InputError(
            f"f is not monotone: it both rises and falls between {low:.6g} and {high:.6g}; "
            "use expect(f) for its mean, or apply it to rvs()"
        )
    return np.where(falls, -1.0, 1.0)


def _reach(f: RowFunction, start: Floats, step: Floats, end: Floats, sign: Floats, rows: Ints) -> Floats:
    """Return how far from `start` towards the `end` of the support f stays defined and monotone."""
    reached, value, going = start, f(start, rows), np.ones(rows.size, dtype=bool)
    for factor in (*(2.0 ** np.arange(-4, 8)), 1e4, 1e8, 1e20, 1e100, np.inf):
        x = np.where(step > 0, np.minimum(start + factor * step, end), np.maximum(start + factor * step, end))
        further = f(x, rows)
        going &= (further == value) | (sign * np.sign(step) * (further - value) > 0)
        reached, value = np.where(going, x, reached), np.where(going, further, value)
    return reached


class Transformed(Distribution):
    """The law of f(Z). `layout` holds, for each row, f's direction, the ends of its domain, and Z's spread."""

    shape: tuple[int, ...]
    discrete = False

    def __init__(self, base: Distribution, function: RowFunction, rows: Ints, layout: Floats) -> None:
        self.base, self.function, self.rows, self.shape = base, function, rows, base.shape
        self._layout = layout
        self._sign, self._low, self._high, self._spread = layout.reshape(4, *self.shape)

    def _f(self, x: Floats) -> Floats:
        return self.function(x, self.rows) if self.shape else self.function(x[..., None], self.rows)[..., 0]

    def _inverse(self, y: Floats) -> Floats:
        def passed(x: Floats) -> Bools:
            value = self._f(x)
            return np.where(self._sign > 0, value > y, value <= y)

        low, high = np.broadcast_arrays(self._low, self._high, y)[:2]
        x = bisect(passed, low, high)
        return np.where(self._sign > 0, np.nextafter(x, low), x)

    def _either(self, rising: Callable[[Floats], Floats], falling: Callable[[Floats], Floats], x: Floats) -> Floats:
        if (self._sign > 0).all():
            return np.asarray(rising(x))
        return np.where(self._sign > 0, rising(x), falling(x))

    def _logcdf(self, x: Floats) -> Floats:
        return self._either(self.base.logcdf, self.base.logsf, self._inverse(x))

    def _logsf(self, x: Floats) -> Floats:
        return self._either(self.base.logsf, self.base.logcdf, self._inverse(x))

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        ends = (self.base.isf, self.base.ppf) if upper else (self.base.ppf, self.base.isf)
        return self._f(np.asarray(np.clip(self._either(*ends, q), self._low, self._high)))

    def _logp(self, x: Floats) -> Floats:
        z = self._inverse(x)
        density = self.base.logpdf(z)
        return np.where(density == -np.inf, density, density - np.log(self._slope(z)))

    def _slope(self, x: Floats) -> Floats:
        """Return |f′| by a central difference, with the step widened until rounding no longer shows in it."""
        room = np.minimum(x - self._low, self._high - x)
        step = np.maximum(1e-5 * np.minimum(room, self._spread), 4 * np.spacing(np.abs(x)))
        for _ in range(120):
            slope, change = self._secant(x, step)
            blurred = ~(change > 1e-6) & (step < 3e-3 * self._spread)
            if not blurred.any():
                break
            step = np.where(blurred, step * np.where(change > 1e-12, 3, 100), step)
        # Richardson's step cancels the error from f's curvature.
        return np.where(np.isinf(slope), slope, np.abs(4 * self._secant(x, step / 2)[0] - slope) / 3)

    def _secant(self, x: Floats, step: Floats) -> tuple[Floats, Floats]:
        """Return the size of f's slope around x, and of its relative change."""
        ends = np.clip([x - step, x + step], self._low, self._high)
        start, end = self._f(ends)
        return np.abs(end - start) / (ends[1] - ends[0]), np.abs(1 - start / end)

    def _support(self) -> tuple[Floats, Floats]:
        ends = self._f(np.array([self._low, self._high]))
        return ends.min(axis=0), ends.max(axis=0)

    def _expect(self, f: Integrand, rows: Ints) -> Floats:
        def term(x: Floats, i: Ints) -> Floats:
            return f(self.function(np.clip(x, *self._layout[1:3, rows[i]]), self.rows[rows[i]]), i)

        return self.base._expect(term, rows)

    def _moment(self, centre: Floats, power: int) -> Floats:
        (low, below), (high, above) = (self._pole(side, np.ravel(centre), power) for side in (0, 1))

        def term(x: Floats, rows: Ints) -> Floats:
            inside = np.clip(x, low[rows], high[rows])
            return (self.function(inside, self.rows[rows]) - np.ravel(centre)[rows]) ** power

        return (average(self.base, term, np.arange(self.rows.size)) + below + above).reshape(self.shape)

    def _pole(self, side: int, centre: Floats, power: int) -> tuple[Floats, Floats]:
        """Return where to stop short of one end if f is infinite there, and what the rest adds to a moment.

        Floats run out near the end, so both f and the tail go on as the powers of the distance that they are
        by then. On the scale of the distance's logarithm, f grows at the rate `growth` and the tail falls at `decay`.
        """
        end = self._layout[1 + side]
        if not (is_pole := np.isfinite(end) & np.isinf(self.function(end, self.rows))).any():
            return end, np.zeros(end.shape)
        gap = np.where(end == 0, 2.0**-200, 2.0 ** (np.frexp(end)[1] - 41))
        x = end + (1 - 2 * side) * gap * np.array([[256], [16], [1]])
        far, middle, near = self.function(x, self.rows)
        tails = (self.base.logsf if side else self.base.logcdf)(x[1:])
        growth, decay = np.log((near - middle) / (middle - far)) / np.log(16), (tails[0] - tails[1]) / np.log(16)
        slope = (near - middle) / np.log(16) / exprel(-growth * np.log(16))
        rise = slope / (decay - growth)
        extra = rise if power == 1 else 2 * rise * (near - centre + slope / (decay - 2 * growth))
        extra = np.where(decay > 1.0001 * power * growth, np.exp(tails[1]) * extra, slope**power * np.inf)
        is_pole &= np.isfinite(growth) & np.isfinite(decay)
        return np.where(is_pole, x[-1], end), np.where(is_pole, extra, 0.0)

    def _mean(self) -> Floats:
        return self._moment(np.zeros(self.shape), 1)

    def _var(self) -> Floats:
        mean = self._mean()
        return np.where(np.isinf(mean), np.inf, self._moment(mean, 2))

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        return self._f(self.base._rvs(size, rng))

    def _take(self, index: Ints) -> Transformed:
        return Transformed(self.base._take(index), self.function, self.rows[index], self._layout[:, index])
