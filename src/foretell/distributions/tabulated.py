"""A law known by a table of its cdf, such as one read off many draws."""

from functools import cached_property

import numpy as np
from scipy import special

from foretell.arrays import Floats, Ints
from foretell.distributions.base import Distribution
from foretell.distributions.regression.links import IDENTITY, Link

# The table covers all but 1e-4 of each tail; beyond it the tails go on as normal ones.
_SCORES = np.linspace(-3.7, 3.7, 75)
_GAP_ERROR = 0.001


def _interpolate(x: Floats, known: Floats, wanted: Floats) -> tuple[Floats, Floats]:
    """Per row, `wanted` and its slope at x, linear between the rising `known` points and beyond them."""
    last, rows = len(known) - 1, np.arange(known.shape[1])
    x = np.broadcast_to(x, np.broadcast_shapes(x.shape, rows.shape))
    left = np.zeros(x.shape, dtype=np.intp)
    for power in reversed(range(last.bit_length())):
        ahead = np.minimum(left + 2**power, last)
        left = np.where(known[ahead, rows] <= x, ahead, left)
    # Outside the table the slope is that of its outer eighth, which is steadier than its last step.
    before, after = x < known[0], left == last
    start = np.where(after, last - last // 8, left)
    stop = np.where(before, last // 8, np.minimum(left + 1, last))
    slope = (wanted[stop, rows] - wanted[start, rows]) / (known[stop, rows] - known[start, rows])
    slope = np.where(np.isnan(slope), np.inf, slope)
    distance = x - known[left, rows]
    return wanted[left, rows] + np.where((distance == 0) | np.isinf(wanted[left, rows]), 0.0, slope * distance), slope


class Tabulated(Distribution):
    """P(Z ≤ link.mean(points[j, row])) = Φ(scores[j, row]). Counts are tabulated as they are, within `ends`."""

    shape: tuple[int, ...]
    discrete: bool

    def __init__(
        self,
        points: Floats,
        scores: Floats | None = None,
        *,
        link: Link = IDENTITY,
        ends: tuple[Floats, Floats] | None = None,
    ) -> None:
        self.points, self.link, self.ends = points, link, ends
        self.scores = np.broadcast_to(_SCORES[:, None], points.shape) if scores is None else scores
        self.shape, self.discrete = points.shape[1:], ends is not None

    def _score(self, x: Floats) -> Floats:
        return _interpolate(self.link.eta(x), self.points, self.scores)[0]

    def _cdf(self, x: Floats) -> Floats:
        return special.ndtr(self._score(x))

    def _sf(self, x: Floats) -> Floats:
        return special.ndtr(-self._score(x))

    def _logp(self, x: Floats) -> Floats:
        if self.ends is None:
            eta = self.link.eta(x)
            score, slope = _interpolate(eta, self.points, self.scores)
            value = np.log(slope / np.sqrt(2 * np.pi)) - score**2 / 2 - self.link.log_slope(eta)
            return np.where(np.isinf(eta), -np.inf, value)
        lower = np.where(x > self.ends[0], self._score(x - 1), -np.inf)
        upper = np.where(x < self.ends[1], self._score(x), np.inf)
        side = np.where(lower > 0, -1.0, 1.0)
        return np.log(np.abs(special.ndtr(side * upper) - special.ndtr(side * lower)))

    def _at(self, scores: Floats) -> Floats:
        values = self.link.mean(_interpolate(scores, self.scores, self.points)[0])
        return values if self.ends is None else np.clip(np.ceil(values - 1e-9), *self.ends)

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        if self.discrete:
            return super()._quantile(q, upper)
        return self._quantile_guess(q, upper)[0]

    def _quantile_guess(self, q: Floats, upper: bool) -> tuple[Floats, Floats]:
        return self._at(-special.ndtri(q) if upper else special.ndtri(q)), np.ptp(self.points, axis=0) / 7

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        # Counts are a step function of the score, which needs the finer grid.
        scores = np.linspace(-7, 7, 4000 if self.discrete else 560)
        weights, values = np.exp(-(scores**2) / 2), self._at(scores[:, None])
        mean = np.average(values, axis=0, weights=weights)
        return mean, np.average((values - mean) ** 2, axis=0, weights=weights)

    def _mean(self) -> Floats:
        return self._moments[0]

    def _var(self) -> Floats:
        return self._moments[1]

    def _support(self) -> tuple[Floats, Floats]:
        return self.ends or (np.asarray(self.link.bounds[0]), np.asarray(self.link.bounds[1]))

    def _take(self, index: Ints) -> Tabulated:
        ends = self.ends and (self.ends[0][index], self.ends[1][index])
        return Tabulated(self.points[:, index], self.scores[:, index], link=self.link, ends=ends)


def quantile_table(draws: Floats, weights: Floats | None = None) -> Floats:
    """The points of a continuous `Tabulated`, from draws of shape `(size, rows)`."""
    levels = special.ndtr(_SCORES)
    if weights is None:
        place = np.clip(levels * len(draws) - 0.5, 0, len(draws) - 1)
        ordered, left = np.sort(draws, axis=0), place.astype(np.intp)
        right = np.minimum(left + 1, len(draws) - 1)
        between = ordered[left] + (place - left)[:, None] * (ordered[right] - ordered[left])
        return np.where(np.isnan(between), ordered[left], between)  # beside a draw that overflowed
    table = np.empty((len(levels), draws.shape[1]))
    for row, column in enumerate(draws.T):
        order = np.argsort(column)
        shares = weights[order] / weights.sum()
        table[:, row] = np.interp(levels, np.cumsum(shares) - shares / 2, column[order])
    return table


def grid_table(grid: Floats, weights: Floats) -> Floats:
    """The points of a continuous `Tabulated`, from a fine rising grid and its weights, both `(size, rows)`."""
    if len(grid) == 1:
        return np.tile(grid, (len(_SCORES), 1))
    scores = special.ndtri(np.clip(np.cumsum(weights, axis=0) - weights / 2, 1e-300, 1 - 1e-15))
    return _interpolate(_SCORES[:, None], scores, grid)[0]


def tabulate_counts(draws: Floats, low: Floats | float, high: Floats | float) -> Tabulated:
    """The law of counts between `low` and `high`, from draws of shape `(size, rows)`."""
    ordered = np.sort(draws, axis=0)
    marks = ordered[(special.ndtr(_SCORES) * len(draws)).astype(np.intp)]
    # With each mark's predecessor in the table too, every likely count gets its own share exactly.
    points = np.sort(np.vstack([marks - 1, marks]), axis=0)
    below = np.column_stack([np.searchsorted(*pair, side="right") for pair in zip(ordered.T, points.T, strict=True)])
    scores = special.ndtri((below + 0.01) / (len(draws) + 0.02))
    ends = np.broadcast_to(low, draws.shape[1:]), np.broadcast_to(high, draws.shape[1:])
    return Tabulated(points, scores, ends=ends)


def _with_gaps(points: Floats, draws: Floats, weights: Floats) -> Tabulated:
    """The law of a quantile table, with more points where one step spans the gap between two modes."""
    steps = np.diff(points[8:-8], axis=0)
    uneven = np.flatnonzero(((steps[1:] > 3 * steps[:-1]) | (steps[:-1] > 3 * steps[1:])).any(axis=0))
    added = {row: _missed(points[:, row], draws[:, row], weights / weights.sum()) for row in uneven}
    if not (most := max(map(len, added.values()), default=0)):
        return Tabulated(points)
    # Rows that need fewer points repeat their middle one.
    table = np.stack(np.broadcast_arrays(points, _SCORES[:, None]), axis=-1)
    extra = np.repeat(table[None, len(table) // 2], most, axis=0)
    for row, pairs in added.items():
        extra[: len(pairs), row] = np.reshape(pairs, (-1, 2))
    table = np.sort(np.vstack([table, extra]), axis=0)
    return Tabulated(table[..., 0], table[..., 1])


def _missed(points: Floats, draws: Floats, weights: Floats) -> list[tuple[float, float]]:
    """The draws to add to a table, with their scores, each where its cdf then lies furthest from theirs."""
    order, scores = np.argsort(draws), _SCORES
    draws, levels = draws[order], np.cumsum(weights[order]) - weights[order] / 2
    pairs: list[tuple[float, float]] = []
    # A first error that chance could explain is no sign of a gap.
    allowed = max(0.3 * np.sqrt(weights @ weights), _GAP_ERROR)
    while len(pairs) < len(_SCORES):
        errors = np.abs(special.ndtr(np.interp(draws, points, scores)) - levels) * ~np.isin(draws, points)
        if not errors[worst := np.argmax(errors)] > (_GAP_ERROR if pairs else allowed):
            break
        pairs.append((draws[worst], special.ndtri(levels[worst])))
        points, scores = np.sort(np.column_stack([np.array([points, scores]), pairs[-1]]))
    return pairs


def from_sample(draws: Floats, weights: Floats | None = None, discrete: bool = False) -> Distribution:
    """The law of draws of shape `(size,)` or `(size, rows)`. Only continuous draws can have weights."""
    columns = draws.reshape(len(draws), -1)
    if discrete:
        law = tabulate_counts(columns, columns.min(axis=0), columns.max(axis=0))
    else:
        law = _with_gaps(quantile_table(columns, weights), columns, np.ones(len(draws)) if weights is None else weights)
    return law if draws.ndim > 1 else law._only_row()
