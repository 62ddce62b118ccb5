"""The law of A − B or A / B, by averaging A's tail over B."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from foretell.arrays import Bools, Floats, Ints
from foretell.distributions.base import Conditional, Distribution
from foretell.distributions.closed import ClosedForm
from foretell.distributions.expectation import average, careful_average
from foretell.distributions.quadrature import Integrand
from foretell.distributions.search import row_numbers


@dataclass(frozen=True, slots=True)
class Pair:
    """Rows of A and B, the law of A given B, and the rows in which the two are one variable.

    `stepped` says that both take only separate values.
    """

    a: Distribution
    b: Distribution
    given: Conditional
    same: Bools
    stepped: bool

    @property
    def independent(self) -> bool:
        """Whether A ignores B, but for the rows in which they are the same."""
        return len(self.given(np.zeros((1, 1)), np.zeros(1, dtype=np.intp)).shape) == 1


class Contrast(Distribution):
    """Some rows of A − B, or of A / B if `divide`."""

    shape: tuple[int, ...]
    discrete: bool

    def __init__(self, pair: Pair, rows: Ints, divide: bool) -> None:
        self._sides, self._rows, self._divide = pair, rows, divide
        self.shape, self.discrete = rows.shape, pair.a.discrete and pair.b.discrete and not divide
        self._same, self._neutral, self._stepped = pair.same[rows], float(divide), pair.stepped

    def _over_b(self, x: Floats, term: Callable[[Distribution, Floats, Floats], Floats]) -> Floats:
        """Return the mean over B of `term(law of A given b, b, x)`, for each element of x."""
        shape = np.broadcast_shapes(x.shape, self.shape)
        points, rows = np.broadcast_to(x, shape).ravel(), self._rows[row_numbers(self, shape)]
        wanted = np.flatnonzero(~self._sides.same[rows])
        points, rows, found = points[wanted], rows[wanted], np.zeros(rows.size)
        found[wanted] = average(self._sides.b, lambda b, i: term(self._sides.given(b, rows[i]), b, points[i]), rows)
        return found.reshape(shape)

    def _chance(self, x: Floats, upper: bool) -> Floats:
        def term(a: Distribution, b: Floats, point: Floats) -> Floats:
            near, far = (a.sf, a.cdf) if upper else (a.cdf, a.sf)
            if not self._divide:
                return near(b + point)
            edge = b * point
            if a.discrete:
                # k / b × b can round to either side of k.
                edge = edge + 1e-15 * np.abs(edge) * np.sign(b)
            if (b < 0).any():
                return np.where(b < 0, np.asarray(far(edge)), np.asarray(near(edge)))
            return near(edge)

        return np.where(self._same, 1.0 * ((x >= self._neutral) != upper), self._over_b(x, term))

    def _cdf(self, x: Floats) -> Floats:
        return self._chance(x, upper=False)

    def _sf(self, x: Floats) -> Floats:
        return self._chance(x, upper=True)

    def _logp(self, x: Floats) -> Floats:
        self._require_density()
        # From the cdf: where A is much narrower than B, its density is a spike that quadrature could step over.
        centre, spread = self._quantile_guess(np.asarray(0.5), False)
        if self.discrete:
            left, right = x - 1, x
        else:
            low, high = self._support()
            scale = np.minimum(spread + 1e-3 * np.abs(x - centre), np.minimum(x - low, high - x) + 1e-8 * spread)
            left, right = np.maximum(x - 3e-5 * scale, low), np.minimum(x + 3e-5 * scale, high)
        left, right, rows, above = np.broadcast_arrays(left, right, self._rows, x > centre)
        mass = np.empty(rows.shape)
        for upper in np.unique(above):
            side = above == upper
            law, ends = type(self)(self._sides, rows[side], self._divide), np.array([left[side], right[side]])
            mass[side] = np.subtract(*(law.sf(ends) if upper else law.cdf(ends[::-1])))
        return np.log(np.maximum(mass, 0) / (right - left))

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        if self._stepped and not self.discrete:
            # The search would stop anywhere on a stretch where the cdf equals q.
            q = q + (1e-8 if upper else -1e-8) * np.minimum(q, 1 - q)
        return np.where(self._same, self._neutral, super()._quantile(q, upper))

    def _expect(self, f: Integrand, rows: Ints) -> Floats:
        if self.discrete or not self._stepped:
            return careful_average(self, f, rows, most_pieces=1)
        sides, rows = self._sides, self._rows[rows]

        def over_a(b: Floats, problems: Ints) -> Floats:
            values, owner = b.ravel(), np.broadcast_to(problems, b.shape).ravel()
            a = sides.given(values[None], rows[owner])
            a = a._rearranged(np.ravel) if isinstance(a, ClosedForm) else a

            def term(x: Floats, i: Ints) -> Floats:
                x = np.where(sides.same[rows[owner[i]]], values[i], x)
                return f(_per(x, values[i]) if self._divide else x - values[i], owner[i])

            return a._expect(term, np.arange(values.size)).reshape(b.shape)

        return sides.b._expect(over_a, rows)

    def _quantile_guess(self, q: Floats, upper: bool) -> tuple[Floats, Floats]:
        (a, a_spread), (b, b_spread) = (_middle(law._take(self._rows)) for law in (self._sides.a, self._sides.b))
        score = -ndtri(q) if upper else ndtri(q)
        if not self._divide:
            spread = np.hypot(a_spread, b_spread)
            return a - b + score * spread, spread
        size = np.maximum(np.abs(b), b_spread)
        spread = np.hypot(a_spread, b_spread * a / size) / size
        return a / np.copysign(size, b) + score * spread, spread

    def _mean(self) -> Floats:
        if not self._divide:
            return self._sides.a._take(self._rows).mean() - self._sides.b._take(self._rows).mean()
        return self._ratio_moment(self._over_b(np.zeros(1), lambda a, b, _: _per(a.mean(), b)), 1.0, np.nan)

    def _var(self) -> Floats:
        def term(a: Distribution, b: Floats, centre: Floats) -> Floats:
            if self._divide:
                return _per(_per(a.var() + (a.mean() - centre * b) ** 2, b), b)
            return a.var() + (a.mean() - b - centre) ** 2

        found = self._over_b(self._mean(), term)
        return self._ratio_moment(found, 0.0, np.inf) if self._divide else found

    def _ratio_moment(self, found: Floats, if_same: float, if_none: float) -> Floats:
        """A ratio has no moments where its denominator can be on either side of zero."""
        b = self._sides.b._take(self._rows)
        crosses = (np.minimum(b.cdf(0), b.sf(0)) > 1e-12) & (not b.discrete)
        return np.where(self._same, if_same, np.where(crosses, if_none, found))

    def _support(self) -> tuple[Floats, Floats]:
        (a_low, a_high), (b_low, b_high) = (law._take(self._rows).support() for law in (self._sides.a, self._sides.b))
        if self._divide:
            positive = (a_low >= 0) & (b_low >= 0)
            low, high = np.where(positive, a_low / b_high, -np.inf), np.where(positive, a_high / b_low, np.inf)
        else:
            low, high = a_low - b_high, a_high - b_low
        return np.where(self._same, self._neutral, low), np.where(self._same, self._neutral, high)

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        b = self._sides.b._take(self._rows)._rvs(size, rng)
        law = self._sides.given(b, self._rows)
        a = law._rvs(size, rng) if len(law.shape) == 1 else law._rvs(1, rng)[0]
        return np.where(self._same, self._neutral, a / b if self._divide else a - b)

    def _take(self, index: Ints) -> Contrast:
        return type(self)(self._sides, self._rows[index], self._divide)


def _middle(law: Distribution) -> tuple[Floats, Floats]:
    """Return a centre and a spread that exist even where the moments do not."""
    lower, upper = law.interval(0.68)
    return (lower + upper) / 2, (upper - lower) / 2


def _per(values: Floats, b: Floats) -> Floats:
    # A count of zero below the line is let through only when it is all but impossible.
    return np.where(b == 0, 0.0, values / b)
