"""Many integrals or long sums at once, each refined on its own until it is accurate.

A panel is judged by the last Legendre coefficients of the polynomial through its 17 nodes. The nodes
include both ends, so a jump cannot hide. Sums use panels of 2ʲ counts, with whole-number nodes and the
weights that add up that polynomial exactly: a sum over a billion counts takes a few hundred terms.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from foretell.arrays import Floats, Ints

# Given points of shape (nodes, panels), and the problem that each panel belongs to.
type Integrand = Callable[[Floats, Ints], Floats]

_DEGREE = 16
_MOST_LEVELS = 60
# A problem with this many unsettled panels is noisy, or has countless jumps; more halving would not help.
_MOST_PANELS = 1024


@cache
def _rule(length: float) -> tuple[Floats, Floats, Floats]:
    """Return nodes in [0, 1], weights and error detectors for a panel of `length` counts; inf for an integral."""
    roots = legendre.Legendre.basis(_DEGREE).deriv().roots().real
    nodes, basis = np.r_[0, (roots + 1) / 2, 1], np.eye(_DEGREE + 1)
    moments = basis[0]
    if length < np.inf:
        ranks = np.arange(_DEGREE + 1)
        nodes = np.clip(np.round(nodes * length), ranks, length - ranks[::-1]) / length
        if length <= 4096:
            terms = legendre.legvander(np.linspace(-1, 1, int(length) + 1), _DEGREE)
            moments = np.trapezoid(terms, axis=0) / length
        else:  # Euler and Maclaurin's first correction.
            moments = moments + (ranks % 2 == 0) * ranks * (ranks + 1) / 6 / length / length
    coefficients = np.linalg.inv(legendre.legvander(2 * nodes - 1, _DEGREE))
    weights = moments @ coefficients
    if length == _DEGREE:
        weights, coefficients = np.r_[0.5, np.ones(_DEGREE - 1), 0.5] / length, 0 * coefficients
    if length < np.inf:
        # The trapezoid sum, turned into the sum from the first count up to but not including the last.
        weights = weights + (basis[0] - basis[-1]) / (2 * length)
    return nodes, weights, coefficients[-2:]


def integrate(f: Integrand, knots: Floats, tolerance: float | Floats) -> Floats:
    """Return ∫ f, ∫ |f| and any error given up on, across the sorted `knots`, of shape (knots, problems)."""
    count = knots.shape[1]
    left, length = knots[:-1].ravel(), np.diff(knots, axis=0).ravel()
    owner, used = np.tile(np.arange(count), len(knots) - 1), length > 0
    found = _refine(f, left[used], length[used], owner[used], count, tolerance, whole=False)
    return _blanked(found, knots)


def add_up(f: Integrand, knots: Floats, tolerance: float, pieces: int = 1, most: int = _MOST_PANELS) -> Floats:
    """The same for a sum over the counts from the first of the sorted `knots` to the last or a little beyond.

    It starts from about `pieces` panels, and gives up on a problem that has `most` unsettled ones.
    """
    owner = np.flatnonzero(np.isfinite(knots).all(axis=0))
    left, last = knots[0, owner], knots[-1]
    length = 2 ** np.ceil(np.log2(np.maximum(last[owner] - left + 1, _DEGREE)))
    panels, longest = [], np.zeros(knots.shape[1])
    longest[owner] = length / pieces
    # Knots mark where the mass is: halve until no panel holds more than two.
    for _ in range(1100):
        inside = ((knots[:, owner] >= left) & (knots[:, owner] < left + length)).sum(axis=0)
        crowded = (inside > 2) & (length > np.maximum(2 * _DEGREE, 1e-12 * np.abs(left)))
        crowded |= length > np.maximum(longest[owner], _DEGREE)
        kept = ~crowded & (left <= last[owner])
        panels.append((left[kept], length[kept], owner[kept]))
        left, length, owner = _halves(left[crowded], length[crowded], owner[crowded])
        if not owner.size:
            break
    left, length, owner = (np.concatenate(parts) for parts in zip(*panels, strict=True))
    return _blanked(_refine(f, left, length, owner, knots.shape[1], tolerance, whole=True, most=most), knots)


def subdivided(knots: Floats, pieces: int) -> Floats:
    """Return the knots with each gap between them cut into equal pieces."""
    inner = np.linspace(knots[:-1], knots[1:], pieces, endpoint=False, axis=1)
    return np.vstack([inner.reshape(-1, knots.shape[1]), knots[-1:]])


def _blanked(found: Floats, knots: Floats) -> Floats:
    return np.where(np.isfinite(knots).all(axis=0), found, np.nan)


def _halves(left: Floats, length: Floats, owner: Ints) -> tuple[Floats, Floats, Ints]:
    return np.concatenate([left, left + length / 2]), np.tile(length / 2, 2), np.tile(owner, 2)


def _refine(
    f: Integrand,
    left: Floats,
    length: Floats,
    owner: Ints,
    count: int,
    tolerance: float | Floats,
    whole: bool,
    most: int = _MOST_PANELS,
) -> Floats:
    found = np.zeros((3, count))
    for level in range(_MOST_LEVELS):
        if not owner.size:
            break
        value, size, error = _panels(f, left, length, owner, whole)
        scale = found[1] + np.bincount(owner, size, count)
        rough = (error > (tolerance * scale)[owner]) & (level < _MOST_LEVELS - 1)
        error = np.where(rough, error, 0.0)
        rough &= np.bincount(owner, rough, count)[owner] < most
        found += [np.bincount(owner[~rough], part[~rough], count) for part in (value, size, error)]
        left, length, owner = _halves(left[rough], length[rough], owner[rough])
    return found


def _panels(f: Integrand, left: Floats, length: Floats, owner: Ints, whole: bool) -> Floats:
    """Return each panel's value, the value for |f|, and an estimate of its error."""
    lengths, kind = np.unique(length, return_inverse=True) if whole else ([np.inf], np.zeros(1, dtype=np.intp))
    nodes, weights, detectors = (
        np.stack(parts, axis=-1)[..., kind] for parts in zip(*map(_rule, lengths), strict=True)
    )
    values = f(left + length * nodes, owner)
    terms = np.where(weights == 0, 0.0, weights * values)
    error = np.abs((detectors * values).sum(axis=1)).sum(axis=0)
    return length * np.array([terms.sum(axis=0), np.abs(terms).sum(axis=0), error])
