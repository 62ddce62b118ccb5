"""Each row's site: the log likelihood in η, its slope and its curvature, at a point or on average."""

from dataclasses import dataclass

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.regression.likelihood import Likelihood
from foretell.distributions.regression.rules import hermite
from foretell.inference.linalg import cholesky, diagonal

type Sites = tuple[Floats, Floats, Floats]


@dataclass(frozen=True, slots=True)
class Rule:
    """How sites are taken: Laplace's rule at the mode, or the variational rule's averages.

    `inner` is the number of nodes for each row's normal average, and 0 is Laplace's rule. With `outer` nodes on
    each axis, each lead group's effects are integrated over their exact conditional law instead of a normal one.
    """

    inner: int = 0
    outer: int = 0


LAPLACE = Rule()


def inner_nodes(sd: float) -> int:
    """The nodes that an average over η needs, where its sd is this many widths of the likelihood's bends."""
    return (1, 2, 3, 6, 12, 24)[np.searchsorted([0.04, 0.3, 0.6, 1.2, 2.5], sd)]


def averaged(likelihood: Likelihood, y: Floats, eta: Floats, variance: Floats | None, count: int) -> Sites:
    """The sites averaged over a normal error in η."""
    if variance is None or count <= 1:
        value, gradient, curvature = likelihood.slopes(y, eta)
        return (value if variance is None else value - curvature * variance / 2), gradient, curvature
    nodes, weights = hermite(count)
    points = eta + np.sqrt(variance) * nodes.reshape((-1,) + (1,) * eta.ndim)
    value, gradient, curvature = (
        (weights @ array.reshape(count, -1)).reshape(eta.shape) for array in likelihood.slopes(y, points)
    )
    return value, gradient, curvature


@dataclass(frozen=True, slots=True)
class Conditional:
    """The law of each group's standardised effects, found by quadrature. Arrays start `(nodes, groups)`."""

    log_integral: Floats
    mean: Floats
    root: Floats
    skew: Floats


def conditional(points: Floats, logs: Floats) -> tuple[Conditional, Floats]:
    """Summarise log masses `(points, nodes, groups)` at `points`; also return the masses, normalised."""
    top = logs.max(axis=0)
    shares = np.exp(logs - top)
    total = shares.sum(axis=0)
    shares /= total
    width = points.shape[1]
    powers = np.hstack([points, points**3, (points[:, :, None] * points[:, None, :]).reshape(len(points), -1)])
    moments = (shares.reshape(len(points), -1).T @ powers).reshape(*top.shape, -1)
    mean, third = moments[..., :width], moments[..., width : 2 * width]
    covariance = moments[..., 2 * width :].reshape(*top.shape, width, width) - mean[..., None] * mean[..., None, :]
    # Nodes far too wide for a group all but miss it, and must narrow by steps and not collapse.
    variance = diagonal(covariance)
    floor = np.maximum(0.1 - variance, 1e-9)
    skew = (third - mean * (3 * variance + mean**2)) / (variance + floor) ** 1.5
    # Upper triangular like every other root, so that products of roots stay triangular.
    root = cholesky((covariance + floor[..., None] * np.eye(width))[..., ::-1, ::-1])[..., ::-1, ::-1]
    return Conditional(top + np.log(total), mean, root, skew), shares


def group_sums(values: Floats, starts: Ints) -> Floats:
    """Sum the last axis over runs of rows that begin at `starts`."""
    return np.add.reduceat(values, starts, axis=-1)
