"""Thousands of posterior draws as a few smooth components, row by row.

Each draw is shared among overlapping bins of its η, within strata of the hyperparameters. A bin keeps
the weight, mean, variance and skewness of its share, so the mixture keeps those of the draws exactly.
"""

import numpy as np
from scipy import special

from foretell.arrays import Floats, Ints
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.compound import Compound

# Strata for each hyperparameter, by how many there are; and bins in η, without strata and with them.
_STRATA = (1, 7, 4)
_BINS = (7, 3)


def stratify(values: list[Floats], weights: Floats) -> Ints:
    """Number the strata of the draws, by the first two of their hyperparameters' `values` that vary."""
    varying = [value for value in values if np.ptp(value) > 0][:2]
    count = _STRATA[len(varying)]
    edges = special.ndtr((np.arange(1, count) - count / 2) * 5 / count)
    strata = np.zeros(len(weights), dtype=np.intp)
    for value in varying:
        levels, codes = np.unique(value, return_inverse=True)
        shares = np.bincount(codes, weights, len(levels))
        strata = strata * count + np.searchsorted(edges, np.cumsum(shares) - shares / 2)[codes]
    return np.unique(strata, return_inverse=True)[1]


def thin(draws: Compound, strata: Ints, bins: int | None = None) -> Compound:
    """Return nearly the same law as `draws`, with far fewer nodes."""
    eta, weights = draws.eta, draws.weights
    members = np.eye(strata.max() + 1)[:, strata]
    centre = (weights * eta.mean).sum(axis=0)
    offset = eta.mean - centre
    own = eta.sd**2
    powers = [offset, offset * offset + own, offset * (offset * offset + 3 * own) + eta.skewness() * own * eta.sd]
    scores = offset / np.sqrt((weights * powers[1]).sum(axis=0) + 1e-300)
    shares = [weights * share for share in _bin_shares(scores, bins or _BINS[len(members) > 1])]
    mass = np.concatenate([members @ share for share in shares]) + 1e-300

    def average(values: Floats) -> Floats:
        return np.concatenate([members @ (share * values) for share in shares]) / mass

    first, second, third = map(average, powers)
    variance = np.maximum(second - first**2, 0.0)
    skew = (third - first * (3 * variance + first**2)) / (variance**1.5 + 1e-300)
    likelihood = draws.likelihood.map(lambda array: np.exp(average(np.log(array))) if array.ndim > 1 else array)
    return Compound(likelihood, mass, Bell.skewed(centre + first, np.sqrt(variance), skew))


def _bin_shares(z: Floats, count: int) -> list[Floats]:
    """Each draw's share in each bin. The bins overlap enough for their sum to have no ripple."""
    centres = (np.arange(count) - (count - 1) / 2) * 6 / count
    sharpness = (count / 6 / 0.6) ** 2
    z = np.clip(z, -6.0, 6.0)
    shares = [np.exp((z - centre / 2) * (centre * sharpness)) for centre in centres]
    total = sum(shares)
    return [share / total for share in shares]
