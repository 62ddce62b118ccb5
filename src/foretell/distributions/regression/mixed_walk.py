"""Quantiles of mixed Poisson, binomial or negative binomial counts, by stepping along every component's pmf.

Where the variance is mean + c mean², P(k + 1) / P(k) is mean (1 + c k) / ((k + 1) (1 + c mean)). A step costs a
hundredth of an incomplete beta function. Rows that are in any doubt get NaN, and go to the general search.
"""

import math

import numpy as np

from foretell.arrays import Floats
from foretell.distributions.kernels import kernel
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.likelihood import Likelihood
from foretell.distributions.regression.rules import hermite

# The greatest quantile worth a walk, and the fewest nodes times rows.
_LONGEST, _FEWEST = 400, 100
# The walk and the cdf each average over η to about five digits, by different rules.
_DOUBT = 1e-4
# Up to each ratio of η's sd to the noise's width, this many nodes will do.
_RATIOS, _NODES = np.array([0.0, 0.03, 0.1, 0.25, 0.5, 1.0, 2.0]), (1, 2, 3, 5, 8, 14, 50)


@kernel()
def _steps(weights: Floats, means: Floats, squares: Floats, levels: Floats, out: Floats) -> None:
    """Arrays are `(rows, components)`, and `squares` holds each c. `levels` rise."""
    mass, lean = np.empty(means.shape[1]), np.empty(means.shape[1])
    for row in range(len(means)):
        lost = 0.0
        for at in range(len(mass)):
            mean, square = means[row, at], squares[row, at]
            log_none = math.log1p(square * mean) / -square if square else -mean
            lost += 0.0 if log_none > -600 else weights[row, at]
            mass[at], lean[at] = weights[row, at] * math.exp(log_none), mean / (1 + square * mean)
        k, held, before = -1, 0.0, 0.0
        for side in range(len(levels)):
            while held < levels[side] and k < 2 * _LONGEST:
                k, before, inverse = k + 1, held, 1 / (k + 2)
                for at in range(len(mass)):
                    held += mass[at]
                    mass[at] *= lean[at] * (1 + squares[row, at] * k) * inverse
            is_clear = before + _DOUBT < levels[side] < held - _DOUBT and lost < _DOUBT / 10
            out[side, row] = k if is_clear else math.nan


def pays(likelihood: Likelihood, eta: Bell, levels: Floats) -> bool:
    """Whether a walk suits these rows and levels, and enough searching has been done to repay loading Numba."""
    if (
        not likelihood.has_ratio
        or eta.mean.size < _FEWEST
        or not 10 * _DOUBT < levels[0] <= levels[-1] < 1 - 10 * _DOUBT
    ):
        return False
    return _steps.pays(eta.mean.size * len(levels) / 4)


def walked(likelihood: Likelihood, weights: Floats, eta: Bell, levels: Floats, highest: Floats) -> Floats:
    """The quantiles `(levels, rows)`, given a guess at the `highest`. Other arrays broadcast to `(nodes, rows)`."""
    # The noise is narrowest for the largest count, or in the middle of a bounded range. A light node needs few digits.
    width = likelihood.threshold(np.clip(highest, 0, likelihood.bounds()[1] / 2))[1]
    ratios = eta.sd / width * (weights > _DOUBT / 100)
    grades = np.where(highest < _LONGEST, np.searchsorted(_RATIOS, ratios.max(axis=0)), len(_NODES))
    found = np.full((len(levels), len(grades)), np.nan)
    for grade in np.unique(grades[grades < len(_NODES)]):
        rows, (nodes, shares) = np.flatnonzero(grades == grade), hermite(_NODES[grade])

        def pick(array: Floats | float, rows: np.ndarray = rows) -> Floats:
            return np.broadcast_to(array, eta.mean.shape).T[rows, :, None]

        means = likelihood.map(pick).mean(eta.map(pick).at(nodes))
        parts = pick(weights) * shares, means, pick(likelihood.variance_terms()[2]) + 0 * nodes
        out = np.empty((len(levels), len(rows)))
        _steps.compiled()(*(np.ascontiguousarray(part.reshape(len(rows), -1)) for part in parts), levels, out)
        found[:, rows] = out
    return found
