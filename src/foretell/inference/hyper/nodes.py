"""Nodes and weights that integrate over the hyperparameters.

A few wide axes get a Gauss–Hermite product and more get a lattice; a narrow axis needs just two nodes.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy import special

from foretell.arrays import Floats
from foretell.distributions.regression.rules import hermite_grid, lattice, standardised
from foretell.inference.hyper.profile import Profile

_STAR_SHARE = 0.2
_CLOUD = 4093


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


def choose_rule(profile: Profile, affordable: float) -> Rule:
    """The rule for this posterior, with about `affordable` nodes at most."""
    return Rule(profile, *_scores(len(profile.root), profile.wide, affordable))


def _scores(size: int, wide: np.ndarray, affordable: float) -> tuple[Floats, Floats]:
    if len(wide) > 2:
        count = max(
            count
            for count in (31, 61, 127, 257)
            if count <= max(min(affordable, 86 * size), 31 if affordable < 10 else 61)
        )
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
