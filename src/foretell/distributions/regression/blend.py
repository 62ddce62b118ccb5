"""What the mixtures over posterior nodes share."""

from collections.abc import Callable

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.base import Distribution
from foretell.distributions.regression.averaging import log_sum
from foretell.distributions.regression.bell import Bell
from foretell.threads import parallel_map, slices

# Nodes times points in one block; its quadrature nodes then still fit in the cache.
BLOCK = 1 << 14


def columns(index: Ints | slice) -> Callable[[Floats], Floats]:
    """A function that picks these rows of an array, unless the array is the same for every row."""
    return lambda array: array[..., index] if array.shape[-1] > 1 else array


def in_blocks(function: Callable[[Floats], Floats], x: Floats, rows: int, size: int) -> Floats:
    """Apply `function` to blocks of `size` points of x, each shaped `(points, 1, rows)` to broadcast against nodes."""
    shape = np.broadcast_shapes(x.shape, (rows,))
    points = np.broadcast_to(x, shape).reshape(-1, 1, rows)
    return np.concatenate(parallel_map(lambda part: function(points[part]), slices(len(points), size))).reshape(shape)


class Blend(Distribution):
    """A mixture in which `eta`, of shape `(nodes, rows)`, is the law of η at each node.

    `weights` has one column, or one for each row. Means and variances use only the `central` nodes, if given.
    """

    shape: tuple[int, ...]

    def __init__(self, weights: Floats, eta: Bell, central: Floats | None = None) -> None:
        self.weights, self.eta, self.central = weights, eta, central
        self.shape = eta.mean.shape[1:]

    def _each(self, x: Floats, function: Callable[[Floats], Floats]) -> Floats:
        return in_blocks(function, x, len(self), BLOCK // self.eta.mean.size)

    def _mix(self, x: Floats, function: Callable[[Floats], Floats]) -> Floats:
        return self._each(x, lambda points: (self.weights * function(points)).sum(axis=1))

    def _mix_logs(self, x: Floats, function: Callable[[Floats], Floats]) -> Floats:
        return self._each(x, lambda points: log_sum(np.log(self.weights) + function(points), axis=1))

    def _average(self, values: Floats, weights: Floats | None = None) -> Floats:
        """The mean over the central nodes."""
        if weights is None:
            weights = self.weights if self.central is None else self.weights * self.central
        return np.where(weights > 0, weights * values, 0.0).sum(axis=0) / weights.sum(axis=0)

    def _pooled(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """The mixture's mean and variance, from each node's."""
        centre = self._average(mean)
        return centre, np.where(np.isinf(centre), np.inf, self._average(variance + (mean - centre) ** 2))

    def _eta_moments(self) -> tuple[Floats, Floats]:
        return self._pooled(self.eta.mean, self.eta.sd**2)

    def _picked(self, index: Ints) -> tuple[Floats, Bell, Floats | None]:
        pick = columns(index)
        return (
            pick(self.weights),
            self.eta.map(lambda array: array[:, index]),
            None if self.central is None else pick(self.central),
        )
