"""Quantiles of any law, from few evaluations of its cdf.

On the probit scale most cdfs are nearly straight, so secant steps find the root in a handful of
evaluations. A bracket guards them, and only unfinished elements are evaluated again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr, ndtri

from foretell.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from foretell.distributions.base import Distribution

# A count's cdf that misses q by this share of the tail is a tie, spoilt by rounding.
TIE = 1e-12
# Within this of the root, on the probit scale, one more secant step is exact to rounding.
_CLOSE = 1e-9
# After this many steps, every other one halves the bracket.
_TRUSTED_STEPS = 8
_MOST_STEPS = 400
_LARGEST = np.finfo(float).max


def normal_guess(law: Distribution, q: Floats, upper: bool) -> tuple[Floats, Floats]:
    """Return the quantile and the sd of the normal law with the same mean and variance."""
    sd = np.sqrt(law._var())
    x = law._mean() + sd * (-ndtri(q) if upper else ndtri(q))
    return (np.ceil(x - 0.5) if law.discrete else x), sd


def rows_at(law: Distribution, rows: Ints) -> Distribution:
    """Return the laws of `rows`, to evaluate one element each. A single law broadcasts as it is."""
    return law._take(rows) if law.shape and law.shape != (1,) else law


def row_numbers(law: Distribution, shape: tuple[int, ...]) -> Ints:
    """Return the row of each element of an argument of `shape`, flattened."""
    return np.broadcast_to(np.arange(len(law)) if law.shape else np.intp(0), shape).ravel()


def at_scores(law: Distribution, scores: Floats) -> Floats:
    """Return the quantiles at these normal scores, of shape (points, 1) or (points, rows), each from its own tail."""
    shape = np.broadcast_shapes(scores.shape, law.shape)
    found, tail = np.empty(shape), ndtr(-np.abs(scores))
    for upper in (False, True):
        side = (scores > 0) == upper
        if not side.any():
            continue
        if scores.shape[1] == 1:
            found[side[:, 0]] = law._quantile(tail[side[:, 0]], upper)
        else:
            found[side] = rows_at(law, np.nonzero(side)[1])._quantile(tail[side], upper)
    return found


def bisect(passed: Callable[[Floats], Bools], low: Floats, high: Floats) -> Floats:
    """Return the least float in (low, high] at which `passed` holds, by halving the floats between them."""

    def ranks(bits: Ints) -> Ints:
        # Read as integers, negative floats run backwards. This map is its own inverse.
        return np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)

    below, above = (ranks(np.array(end, dtype=np.float64).view(np.int64)) for end in (low, high))
    for _ in range(64):
        middle = (below >> 1) + (above >> 1) + ((below | above) & 1)
        yes = passed(ranks(middle).view(np.float64))
        below, above = np.where(yes, below, middle), np.where(yes, middle, above)
    return ranks(above).view(np.float64)


def quantile(law: Distribution, q: Floats, upper: bool) -> Floats:
    """Return the least x with cdf(x) ≥ q, or with sf(x) ≤ q if `upper`."""
    shape = np.broadcast_shapes(q.shape, law.shape)
    parts = *law._quantile_guess(q, upper), *law._support(), q
    x, scale, low, high, q = (np.broadcast_to(values, shape).ravel() for values in parts)
    rows = row_numbers(law, shape)
    # Work in the smaller tail. Counts keep to the tail asked for, so that ppf undoes cdf exactly.
    flipped = q > (1 - TIE if law.discrete else 0.5)
    found = np.empty(q.shape)
    for flip in np.unique(flipped):
        part = np.flatnonzero(flipped == flip)
        state = _start(law.discrete, x[part], scale[part], low[part], high[part])
        whole = shape if part.size == q.size else None
        found[part] = _solve(law, state, rows[part], 1 - q[part] if flip else q[part], upper != flip, whole)
    return found.reshape(shape)


@dataclass(slots=True)
class _State:
    """The unfinished elements: each root lies in (low, high], and `x` is tried next."""

    x: Floats
    scale: Floats
    low: Floats
    high: Floats
    last_x: Floats
    last_gap: Floats
    reach: Floats

    def keep(self, which: Bools) -> _State:
        return _State(*(getattr(self, name)[which] for name in self.__slots__))


def _start(discrete: bool, x: Floats, scale: Floats, low: Floats, high: Floats) -> _State:
    x = np.where(np.isfinite(x), x, np.clip(0.0, low, high))
    scale = np.where(np.isfinite(scale) & (scale > 0), scale, np.maximum(np.abs(x), 1.0))
    if discrete:
        x, low = np.maximum(np.minimum(np.ceil(x), high - 1), low), low - 1
    else:
        margin = np.minimum(scale, high - low) / 8
        x = np.where(x <= low, low + margin, np.where(x >= high, high - margin, x))
    unknown = np.full(x.shape, np.nan)
    return _State(x, scale, low, high, unknown, unknown, np.ones(x.shape))


def _solve(
    law: Distribution, state: _State, rows: Ints, q: Floats, upper: bool, whole: tuple[int, ...] | None
) -> Floats:
    sign = -1.0 if upper else 1.0
    if law.discrete:
        q = q - sign * TIE * np.minimum(q, 1 - q)
    found = np.full(q.shape, np.nan)
    active, goal = np.arange(q.size), ndtri(q)
    for step in range(_MOST_STEPS):
        if whole is not None and active.size == found.size:
            part, x = law, state.x.reshape(whole)
        else:
            part, x = rows_at(law, rows[active]), state.x
        p = np.clip(np.ravel(part._sf(x) if upper else part._cdf(x)), 0, 1)
        reached = p <= q[active] if upper else p >= q[active]
        state.low, state.high = np.where(reached, state.low, state.x), np.where(reached, state.x, state.high)
        gap = sign * (ndtri(p) - goal[active])
        answer, done = _advance(state, gap, step, law.discrete)
        found[active] = np.where(np.isnan(p), np.nan, answer)
        going = ~(done | np.isnan(p))
        if not going.any():
            break
        active, state = active[going], state.keep(going)
    return found


def _advance(state: _State, gap: Floats, step: int, discrete: bool) -> tuple[Floats, Bools]:
    """Choose each element's next point. Returns the best answers so far, and which are final."""
    x, low, high = state.x, state.low, state.high
    if step:
        proposal = x - gap * (x - state.last_x) / (gap - state.last_gap)
        proposal[np.isinf(state.last_gap)] = np.nan
    else:
        proposal = x - gap * state.scale
    if discrete and not step:
        # A near miss tries the neighbour, so a right guess is confirmed by the second evaluation.
        proposal = np.where(np.abs(proposal - x) < 2, x, proposal)
    usable = (proposal >= low) & (proposal <= high) & np.isfinite(proposal)
    close = np.abs(gap) < (_CLOSE if step else 1e-15)
    answer = high if discrete else np.where(close, np.where(usable, proposal, x), high)
    if not discrete:
        usable &= (proposal > low) & (proposal < high)
    if step >= _TRUSTED_STEPS and step % 2:
        usable[:] = False
    if not usable.all():
        proposal = np.where(usable, proposal, _split(low, high, state.scale, state.reach))
        state.reach = np.where(usable, state.reach, np.minimum(2 * state.reach**1.5, 1e100))
    least, most = np.nextafter(low, np.inf), np.nextafter(high, -np.inf)
    if discrete:
        proposal, least, most = np.ceil(proposal), np.ceil(least), np.floor(most)
    state.last_x, state.last_gap, state.x = x, gap, np.clip(proposal, least, most)
    return answer, ~(least < high) | (close & (not discrete))


def _split(low: Floats, high: Floats, scale: Floats, reach: Floats) -> Floats:
    """Return a point inside each bracket, fit for one that is open or spans many orders of magnitude."""
    wide = (np.sign(low) == np.sign(high)) & (np.abs(np.log(low / high)) > 2)
    middle = np.where(wide, np.sign(low) * np.sqrt(np.abs(low)) * np.sqrt(np.abs(high)), low / 2 + high / 2)
    middle = np.where((low < 0) & (high > 0) & (reach > 1e3), 0.0, middle)
    middle = np.where((low == 0) | (high == 0), middle / reach, middle)
    middle = np.where(np.isinf(high), low + reach * np.maximum(scale, 1e-3 * np.abs(low)), middle)
    middle = np.where(np.isinf(low), high - reach * np.maximum(scale, 1e-3 * np.abs(high)), middle)
    return np.clip(middle, -_LARGEST, _LARGEST)
