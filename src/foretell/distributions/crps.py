"""The continuous ranked probability score of any law: ∫ cdf² below the outcome, plus ∫ sf² above it."""

import numpy as np
from scipy.special import ndtr

from foretell.arrays import Floats, Ints
from foretell.distributions.base import Distribution
from foretell.distributions.quadrature import add_up, integrate
from foretell.distributions.search import at_scores, row_numbers, rows_at
from foretell.threads import slices

# The squared tail beyond the outer normal score is 1e-13.
_SCORES = np.array([-5, -2, 2, 5.0])[:, None]
_TOLERANCE = 1e-7
_BLOCK = 4096


def crps(law: Distribution, y: Floats) -> Floats:
    """Return the score of each outcome."""
    shape = np.broadcast_shapes(y.shape, law.shape)
    outcomes, rows = np.broadcast_to(y, shape).ravel(), row_numbers(law, shape)
    scores = [_block(rows_at(law, rows[part]), outcomes[part]) for part in slices(rows.size, _BLOCK)]
    return np.concatenate(scores).reshape(shape)


def _block(law: Distribution, y: Floats) -> Floats:
    knots = np.broadcast_to(at_scores(law, _SCORES), (len(_SCORES), y.size))
    if law.discrete:
        # The count that holds the outcome is split between the two sides.
        whole, share = np.floor(y), y % 1
        inside = share * law.cdf(whole) ** 2 + (1 - share) * law.sf(whole) ** 2
        found = inside + _side(law, whole - 1, knots[::-1], -1) + _side(law, whole + 1, knots, 1)
    else:
        found = _side(law, y, knots[::-1], -1) + _side(law, y, knots, 1)
    remote = _power_tail(knots[::-1]) + _power_tail(knots)
    return np.where(np.isinf(y + knots[0]) | np.isinf(knots[-1] + 0 * y), np.inf, found + remote)


def _side(law: Distribution, start: Floats, knots: Floats, direction: int) -> Floats:
    """Return the squared tail, gathered from `start` outwards."""

    def squared(distance: Floats, owner: Ints) -> Floats:
        part, x = rows_at(law, owner), start[owner] + direction * distance
        return (part.sf(x) if direction > 0 else part.cdf(x)) ** 2

    distances = np.maximum(direction * (np.vstack([start, knots]) - start), 0)
    return (add_up if law.discrete else integrate)(squared, distances, _TOLERANCE)[0]


def _power_tail(knots: Floats) -> Floats:
    """Return what lies past the last knot if the tail goes on as a power; that matters only where it is very heavy."""
    near, far = np.abs(knots[2:] - knots[1])
    inner, outer = ndtr(-_SCORES[2:, 0])
    power = np.log(inner / outer) / np.log(far / near)
    return np.where((power < 2) & (near > 0), outer**2 * far / np.maximum(2 * power - 1, 0), 0.0)
