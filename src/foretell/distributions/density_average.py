"""E f(Z) as the integral of f times the density, for smooth laws whose quantiles are dear."""

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.base import Distribution
from foretell.distributions.expectation import average, first_pieces
from foretell.distributions.quadrature import Integrand, integrate, subdivided
from foretell.threads import slices

# Z, or log Z, is centre + spread × sinh(w). In w even a heavy tail falls exponentially.
_REACH = np.array([1.5, 3, 6, 12, 24, 48])[:, None]
_KNOTS = np.vstack([-_REACH[::-1], [[0]], _REACH])
# A regression's density is itself right to about five digits. A panel's error is far below its estimate.
_NEGLIGIBLE, _TOLERANCE, _MASS_ERROR = 1e-9, 1e-5, 1e-4
_BLOCK = 4096


def density_average(law: Distribution, f: Integrand, rows: Ints) -> Floats:
    """Return E f(Z, problem) for each problem: by the density, and where that is unsound by the quantiles."""
    problems, pieces = np.arange(rows.size), first_pieces(rows)
    found = np.concatenate([_by_density(law, f, rows, problems[part], pieces) for part in slices(rows.size, _BLOCK)])
    left = np.flatnonzero(np.isnan(found))
    found[left] = average(law, lambda x, i: f(x, left[i]), rows[left], pieces)
    return found


def _by_density(laws: Distribution, f: Integrand, rows: Ints, problems: Ints, pieces: int) -> Floats:
    """Return E f(Z, problem), or NaN where a tail is too long or the density does not integrate to 1."""
    law, count = laws._take(rows[problems]), problems.size
    low, high = law.support()
    if (high < np.inf).any():
        return np.full(count, np.nan)
    is_log = low == 0
    lower, upper = np.where(is_log, np.log(ends := law.interval(0.68)), ends)
    centre, spread = (lower + upper) / 2, (upper - lower) / 2

    def value(w: Floats, row: Ints) -> Floats:
        y = centre[row] + spread[row] * np.sinh(w)
        return np.where(is_log[row], np.exp(np.clip(y, -700, 700)), y)

    def term(w: Floats, owner: Ints) -> Floats:
        """The first `count` owners integrate f. The others integrate 1, mostly on the same panels."""
        x = value(w, row := owner % count)
        _, first, copies = np.unique(row + 1j * w[len(w) // 2], return_index=True, return_inverse=True)
        density = law._take(row[first]).pdf(x[:, first])[:, copies]
        mass = density * spread[row] * np.cosh(w) * np.where(is_log[row], x, 1.0)
        return np.where((owner < count) & (mass > 0), mass * f(x, problems[row]), mass)

    heights = np.abs(term(np.tile(_KNOTS, 2 * count), np.arange(2 * count)))
    matters = ~(heights < _NEGLIGIBLE * heights.max(axis=0))
    matters = matters[:, :count] | matters[:, count:]
    start, stop = matters.argmax(axis=0) - 1, len(_KNOTS) - matters[::-1].argmax(axis=0)
    is_short = (start >= 0) & (stop < len(_KNOTS))
    knots = np.where(is_short, np.clip(_KNOTS, *_KNOTS[np.array([start, stop]) * is_short, 0]), 0.0)
    found = integrate(term, np.tile(subdivided(knots, pieces), 2), _TOLERANCE)
    (total, size, doubt), mass = found[:, :count], found[0, count:]
    # Far out, the tail probability is surer than the density.
    edges = value(knots[[0, -1]], np.arange(count))
    beyond = np.abs(f(edges, problems) * np.array([law.cdf(edges[0]), law.sf(edges[1])])).sum(axis=0)
    is_sound = (np.abs(mass - 1) < _MASS_ERROR) & (doubt == 0) & (beyond <= _MASS_ERROR * size)
    return np.where(is_sound, total / mass, np.nan)
