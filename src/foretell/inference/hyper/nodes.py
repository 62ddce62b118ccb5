"""Nodes and weights that integrate over the hyperparameters.

The posterior is whitened at its mode and scanned along each wide axis, so that the nodes follow its skew and its
tails. A few wide axes get a Gauss–Hermite product and more get a lattice; a narrow axis needs just two nodes.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy import special

from foretell.arrays import Floats
from foretell.distributions.regression.rules import hermite_grid, lattice, standardised
from foretell.inference.hyper.search import LogDensity, Peak

# An axis is narrow if one sd along it moves no hyperparameter's log by more than this.
_NARROW = 0.06
_SCANS = (np.array([1.0, 2.0, 3.2, 5.0, 8.0, 13.0]), np.array([1.5, 3.5, 8.0]))
_GRID = 4 * np.sinh(np.linspace(-2.7, 2.7, 541))
_STAR_SHARE = 0.2
_CLOUD = 4093


@dataclass(frozen=True)
class Profile:
    """A stand-in for the posterior: independent laws along the columns of `root`, with log densities on `_GRID`."""

    centre: Floats
    root: Floats
    logs: Floats

    def place(self, scores: Floats) -> tuple[Floats, Floats]:
        """The points with these normal scores on each axis, and the stand-in's log density there."""
        places, log_density = np.empty(scores.shape), np.zeros(len(scores))
        for axis, logs in enumerate(self.logs):
            density = np.exp(logs)
            cells = (density[1:] + density[:-1]) * np.diff(_GRID)
            known = special.ndtri(np.clip(np.append(0.0, np.cumsum(cells)) / cells.sum(), 1e-15, 1 - 1e-15))
            places[:, axis] = np.interp(scores[:, axis], known, _GRID)
            log_density += np.interp(places[:, axis], _GRID, logs)
        return self.centre + places @ self.root.T, log_density


@dataclass(frozen=True)
class Rule:
    """Normal `scores` and their weights `base`, placed by a profile."""

    profile: Profile
    scores: Floats
    base: Floats

    def cloud(self, weights: Floats, degree: int) -> tuple[Floats, Floats]:
        """Many weighted points from the same posterior, whose nodes ended with `weights`: enough for quantiles."""
        scores = special.ndtri(lattice(_CLOUD, self.scores.shape[1]))
        seen = weights > 0
        ratios = np.log(weights[seen] / self.base[seen])
        while degree > 1 and _powers(scores[:1], degree).size * 1.7 > seen.sum():
            degree -= 1
        trust = np.sqrt(np.minimum(weights, self.base)[seen])
        fit = np.linalg.lstsq(_powers(self.scores[seen], degree) * trust[:, None], ratios * trust)[0]
        return self.profile.place(scores)[0], np.exp(np.clip(_powers(scores, degree) @ fit, ratios.min(), ratios.max()))


def _powers(scores: Floats, degree: int) -> Floats:
    columns = [np.ones(len(scores)), *scores.T]
    return np.column_stack([np.prod(term, axis=0) for term in combinations_with_replacement(columns, degree)])


def choose_rule(log_density: LogDensity, peak: Peak, affordable: float) -> Rule:
    """The rule for this posterior, with about `affordable` nodes at most."""
    order = np.argsort(-np.diag(peak.covariance), kind="stable")
    root = np.empty_like(peak.covariance)
    root[order] = np.linalg.cholesky(peak.covariance[np.ix_(order, order)])
    wide = np.flatnonzero(np.abs(root).max(axis=0) > _NARROW)
    logs = np.tile(-(_GRID**2) / 2, (len(root), 1))
    if len(wide):
        logs[wide] = _scan(log_density, peak.point, root[:, wide], _SCANS[affordable < 100])
    return Rule(Profile(peak.point, root, logs), *_scores(len(root), wide, affordable))


def _scan(log_density: LogDensity, centre: Floats, axes: Floats, distances: Floats) -> Floats:
    """The log density along each axis, interpolated through its curvature, which changes slowly."""
    places = np.concatenate([-distances[::-1], distances])
    offsets = (places[None, :, None] * axes.T[:, None, :]).reshape(-1, len(centre))
    values = log_density(centre + np.vstack([np.zeros(len(centre)), np.clip(offsets, -30, 30)]))
    drops = np.nan_to_num(values[0] - values[1:], nan=1e6, posinf=1e6).reshape(-1, len(places))
    curvatures = np.log(np.clip(drops / places**2, 0.02, 1e3))
    return np.array([-np.exp(np.interp(_GRID, places, row)) * _GRID**2 for row in curvatures])


def _scores(size: int, wide: np.ndarray, affordable: float) -> tuple[Floats, Floats]:
    if len(wide) > 2:
        count = max(count for count in (31, 61, 127, 257) if count == 31 or count <= min(affordable, 86 * size))
        return standardised(special.ndtri(lattice(count, size))), np.full(count, 1 / count)
    count = (1, 11, 7)[len(wide)] if affordable >= 100 else 5 if affordable >= 5 ** len(wide) or len(wide) < 2 else 3
    grid, base = hermite_grid(count, len(wide))
    scores = np.zeros((len(grid), size))
    scores[:, wide] = grid
    if narrow := [axis for axis in range(size) if axis not in wide]:
        # Two nodes on each narrow axis carry its variance; their weight comes from the centre.
        star = np.eye(size)[narrow] * np.sqrt(len(narrow) / _STAR_SHARE)
        base = base - _STAR_SHARE * (np.arange(len(base)) == len(base) // 2)
        scores = np.vstack([scores, star, -star])
        base = np.append(base, np.full(2 * len(narrow), _STAR_SHARE / (2 * len(narrow))))
    return scores, base
