"""A mixture of closed forms: a law with several peaks, to try the generic methods on."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from foretell.arrays import Floats, Ints
from foretell.distributions.base import Distribution
from foretell.distributions.closed import ClosedForm
from foretell.distributions.search import row_numbers
from foretell.threads import parallel_map, slices

# Components times points in one block, which then stays in the cache.
_BLOCK = 1 << 16


class Mixture(Distribution):
    """A mixture whose `components` have shape `(nodes,)` or `(nodes, rows)`.

    `weights` has shape `(nodes,)`, and then the rows of one draw share their node; or `(nodes, rows)`.
    """

    shape: tuple[int, ...]
    discrete: bool

    def __init__(self, weights: ArrayLike, components: ClosedForm) -> None:
        shares = np.asarray(weights, dtype=np.float64)
        self.shape, self.discrete = components.shape[1:], components.discrete
        self.weights = shares / shares.sum(axis=0)
        self.components = components
        # Inside, a single law is one row.
        nodes = components.shape[0]
        self._shares = self.weights.reshape(nodes, -1)
        self._grid = components if self.shape else components._rearranged(lambda values: values[:, None])

    def _combined(self, x: Floats, combine: Callable[[ClosedForm, Floats, Floats], Floats]) -> Floats:
        """Return `combine(components, points, weights)` over blocks of the points."""
        shape = np.broadcast_shapes(x.shape, self.shape)
        points, rows = np.broadcast_to(x, shape).ravel(), row_numbers(self, shape)

        def block(part: slice) -> Floats:
            grid = self._grid._take(rows[part]) if self.shape else self._grid
            shares = self._shares if self._shares.shape[1] == 1 else self._shares[:, rows[part]]
            return combine(grid, points[part], shares)

        return np.concatenate(parallel_map(block, slices(points.size, _BLOCK // len(self._shares)))).reshape(shape)

    def _logp(self, x: Floats) -> Floats:
        return self._combined(x, lambda grid, at, shares: logsumexp(grid._log_density(at), axis=0, b=shares))

    def _cdf(self, x: Floats) -> Floats:
        return self._combined(x, lambda grid, at, shares: (shares * grid.cdf(at)).sum(axis=0))

    def _sf(self, x: Floats) -> Floats:
        return self._combined(x, lambda grid, at, shares: (shares * grid.sf(at)).sum(axis=0))

    def _logcdf(self, x: Floats) -> Floats:
        return self._combined(x, lambda grid, at, shares: logsumexp(grid.logcdf(at), axis=0, b=shares))

    def _logsf(self, x: Floats) -> Floats:
        return self._combined(x, lambda grid, at, shares: logsumexp(grid.logsf(at), axis=0, b=shares))

    def _average(self, values: Floats) -> Floats:
        return np.where(self._shares == 0, 0.0, self._shares * values).sum(axis=0).reshape(self.shape)

    def _mean(self) -> Floats:
        return self._average(self._grid.mean())

    def _var(self) -> Floats:
        return self._average(self._grid.var() + (self._grid.mean() - self._mean()) ** 2)

    def _support(self) -> tuple[Floats, Floats]:
        low, high = self.components._support()
        if not np.ndim(low) and not np.ndim(high):
            return low, high
        full = self.components.shape
        return np.broadcast_to(low, full).min(axis=0), np.broadcast_to(high, full).max(axis=0)

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        # One set of nodes if the weights are shared, else one for each row.
        chosen = [np.searchsorted(np.cumsum(shares)[:-1], rng.random(size)) for shares in self._shares.T]
        nodes, rows = np.stack(chosen, axis=1), np.arange(self._grid.shape[1])
        return self._grid._rearranged(lambda values: values[nodes, rows])._rvs(1, rng).reshape(size, *self.shape)

    def _take(self, index: Ints) -> Mixture:
        weights = self._shares[:, 0] if self._shares.shape[1] == 1 else self._shares[:, index]
        return Mixture(weights, self._grid._take(index))
