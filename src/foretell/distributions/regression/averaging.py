"""A likelihood's tails and density averaged over the uncertainty in η, element by element.

The narrower of the noise and that uncertainty gets the nodes, since fixed nodes in the wider would give a staircase.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from foretell.arrays import Floats
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.likelihood import Likelihood
from foretell.distributions.regression.rules import hermite, stretched
from foretell.distributions.special import LOG_ROOT_TAU

# Up to each ratio of η's sd to the noise's width, this many nodes give about five digits.
_RATIOS = np.array([0.0, 0.03, 0.1, 0.25, 0.5, 1.0])
_NODES = (1, 2, 3, 5, 8, 14)
_NEAR_END = 4

type _Rule = Callable[[Likelihood, Bell, Floats, int | None], Floats]


def log_sum(logs: Floats, axis: int = 0) -> Floats:
    """log Σ exp along `axis`, at a fraction of the overhead of SciPy's."""
    top = logs.max(axis=axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0.0)
    return np.log(np.exp(logs - top).sum(axis=axis)) + top.squeeze(axis)


def _graded(rule: _Rule, likelihood: Likelihood, eta: Bell, y: Floats) -> Floats:
    """Apply `rule` to each element with as many nodes as it needs; None where the noise is the narrower."""
    grades = np.searchsorted(_RATIOS, eta.sd / likelihood.smooth_width(y, eta))
    result = np.empty(np.broadcast_shapes(grades.shape, y.shape))
    least, most = grades.min(initial=len(_NODES)), grades.max(initial=0)
    for grade in range(least, most + 1):
        count = _NODES[grade] if grade < len(_NODES) else None
        if least == most:
            return rule(likelihood, eta, y, count)
        picked = np.broadcast_to(grades == grade, result.shape)

        def pick(array: Floats, picked: np.ndarray = picked) -> Floats:
            return np.broadcast_to(array, result.shape)[picked]

        if picked.any():
            result[picked] = rule(likelihood.map(pick), eta.map(pick), pick(y), count)
    return result


def _stacked(rule: tuple[Floats, Floats], eta: Bell, y: Floats) -> tuple[Floats, Floats]:
    shape = (-1,) + (1,) * max(eta.mean.ndim, y.ndim)
    return rule[0].reshape(shape), rule[1].reshape(shape)


def average_tail(likelihood: Likelihood, eta: Bell, y: Floats, upper: bool) -> Floats:
    """P(Y > y) if `upper`, else P(Y ≤ y)."""

    def rule(likelihood: Likelihood, eta: Bell, y: Floats, count: int | None) -> Floats:
        if count is not None:
            nodes, weights = _stacked(hermite(count), eta, y)
            return (weights * likelihood.tail(y, eta.at(nodes), upper)).sum(axis=0)
        # Y ≤ y exactly when η lies below a random threshold, whose density is the fall of the cdf.
        nodes, widths = _stacked(stretched(likelihood.reach), eta, y)
        centre, width = likelihood.threshold(y)
        thresholds = centre + width * nodes
        weights = widths * np.exp(likelihood.threshold_kernel(y, thresholds) - likelihood.threshold_kernel(y, centre))
        scores = eta.score(thresholds)
        return (weights * special.ndtr(-scores if upper else scores)).sum(axis=0) / weights.sum(axis=0)

    return _graded(rule, likelihood, eta, y)


def _peak(likelihood: Likelihood, eta: Bell, y: Floats) -> tuple[Floats, Floats]:
    """The normal score of η where likelihood times density is highest, and the width there, by Newton's method."""
    centre, width = likelihood.threshold(y)
    z = (centre - eta.mean) * eta.sd / (eta.sd**2 + width**2)
    if (np.abs(z) > 2).any():
        # Under heavy tails a far outcome hardly pulls on η, and the peak stays near the centre.
        z = np.where(likelihood.kernel(y, eta.at(0 * z)) > likelihood.kernel(y, eta.at(z)) - z * z / 2, 0.0, z)
    moving = np.ones(z.shape, dtype=bool)
    for _ in range(60):
        _, gradient, curvature = likelihood.slopes(y, eta.at(z))
        slope = eta.slope(z)
        precision = 1 + np.maximum(curvature, 0.0) * slope**2
        step = (gradient * slope - z) / precision
        # Newton's method overshoots on an exponential, so a step may move η by only a few units.
        reach = 3 * np.maximum(width, 1.0) / slope
        z = np.where(moving, z + np.clip(step, -reach, reach), z)
        moving &= step**2 * precision > 0.01
        if not moving.any():
            break
    return z, precision**-0.5


def _log_density(likelihood: Likelihood, eta: Bell, y: Floats, count: int | None) -> Floats:
    if count == 1:
        return likelihood.kernel(y, eta.mean)
    if count is None:
        nodes, widths = _stacked(stretched(likelihood.reach), eta, y)
        log_weights = np.log(widths) - LOG_ROOT_TAU
    else:
        nodes, weights = _stacked(hermite(count), eta, y)
        log_weights = np.log(weights) + nodes**2 / 2
    peak, width = _peak(likelihood, eta, y)
    z = peak + width * nodes
    return log_sum(log_weights + likelihood.kernel(y, eta.at(z)) - z * z / 2) + np.log(width)


def average_log_density(likelihood: Likelihood, eta: Bell, y: Floats) -> Floats:
    """The log density or mass at y. The nodes follow y, so an outlier is scored right."""

    def rule(likelihood: Likelihood, eta: Bell, y: Floats, count: int | None) -> Floats:
        value = _log_density(likelihood, eta, y, count) + likelihood.constant(y)
        if count is not None or not likelihood.discrete:
            return value
        # Near an end of the support the likelihood is more a step than a peak, and tails give the mass better.
        is_near = (y <= _NEAR_END) | (y >= likelihood.bounds()[1] - _NEAR_END)
        if not is_near.any():
            return value
        below, above = (np.diff(_ends(likelihood, eta, y, upper), axis=0)[0] for upper in (False, True))
        mass = np.where(likelihood.threshold(y)[0] < eta.mean, below, -above)
        return np.where(is_near & (mass > 1e-6), np.log(mass), value)

    return _graded(rule, likelihood, eta, y)


def _ends(likelihood: Likelihood, eta: Bell, y: Floats, upper: bool) -> list[Floats]:
    """A tail at the count before y, and at y."""
    highest = likelihood.bounds()[1]
    before, at = (average_tail(likelihood, eta, np.clip(count, 0, highest - 1), upper) for count in (y - 1, y))
    return [np.where(y == 0, float(upper), before), np.where(y == highest, float(not upper), at)]
