"""A linear model's new rows, with quantiles for the price of one quadratic form each.

Were the coefficients' prior flat, every row's law would be one scale mixture of normals, shifted and stretched. A
quantile is that mixture's, corrected to first order for the prior's pull. Rows where the second order could reach
`_EXACT` of an sd are solved in full.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import special

from foretell.arrays import Bools, Floats, Ints
from foretell.distributions.regression.blend import BLOCK
from foretell.distributions.regression.compound import Compound
from foretell.distributions.regression.links import IDENTITY
from foretell.distributions.regression.stitched import Stitched
from foretell.distributions.views import View
from foretell.families import Family
from foretell.formula.block import Block
from foretell.inference.spectrum import Quadrature

_EXACT = 1e-8


class Shortcut:
    """What all the rows of a model without `by` share."""

    def __init__(self, quadrature: Quadrature) -> None:
        spectrum = quadrature.spectrum
        self.origin, self.rotation = spectrum.origin[0], spectrum.rotation[0]
        self.sigma, self.weights = (part[:, 0] for part in quadrature.nodes)
        self.mean, self.variance = (part[:, 0] for part in spectrum.given(quadrature.nodes[0]))
        self._known: dict[float, tuple[float, Floats]] = {}

    def reference(self, tail: float) -> tuple[float, Floats]:
        """The scale mixture's upper quantile, and each node's share of the density there."""
        if tail not in self._known:
            goal = -special.ndtri(tail)
            x = goal * np.exp(self.weights @ np.log(self.sigma))
            # On the probit scale the cdf is concave here, so Newton's method cannot overshoot for long.
            for _ in range(50):
                z = x / self.sigma
                shares = self.weights * np.exp(-z * z / 2) / self.sigma
                score = -special.ndtri(self.weights @ special.ndtr(-z))
                x = abs(x + (goal - score) * np.exp(-score * score / 2) / shares.sum())
                if abs(goal - score) < 1e-8:
                    break
            self._known[tail] = (x if abs(goal - score) < 1e-8 else np.nan), shares / shares.sum()
        return self._known[tail]


class LinearRows(View):
    """`mixture` builds the full law of any of the rows."""

    def __init__(self, family: type[Family], shortcut: Shortcut, block: Block, mixture: Callable[[Block], Compound]):
        self._family, self._shortcut, self._block, self._mixture = family, shortcut, block, mixture

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self._block),)

    @property
    def discrete(self) -> bool:
        return False

    @property
    def marginal(self) -> Stitched:  # type: ignore[override]
        rows, nodes = np.arange(len(self)), len(self._shortcut.sigma)
        return Stitched(len(self), False, Stitched.blocks(rows, self._full, nodes, 4 * BLOCK))

    def _full(self, index: Ints) -> Compound:
        return self._mixture(self._block.take(index))

    def _centre(self, shares: Floats) -> Floats:
        shortcut, block = self._shortcut, self._block
        centre = block.entries.times(shortcut.origin + shortcut.rotation @ (shares @ shortcut.mean))
        return centre if block.offset is None else centre + block.offset

    @cached_property
    def _squares(self) -> Floats:
        turned = self._block.entries.times(self._shortcut.rotation.T)
        return np.square(turned, out=turned)

    def _both_sides(self, tail: float) -> tuple[Floats, Floats, np.ndarray]:
        """On the scale of η: the centre, the distance to either quantile, and the rows where that is not exact."""
        shortcut = self._shortcut
        x, shares = shortcut.reference(tail)
        leverage = shortcut.variance / shortcut.sigma[:, None] ** 2
        typical = shares @ leverage
        drift = (shares @ ((shortcut.mean - shares @ shortcut.mean) / shortcut.sigma[:, None]) ** 2 / typical).sum()
        stretch = shares @ (leverage / typical - 1) ** 2
        spread, z = typical @ self._squares, 1 - special.ndtri(tail)

        def is_exact(spread: Floats) -> Bools:
            share = spread / (1 + spread)
            return z * share * (drift + z * z * stretch.max(initial=0.0) * share / 4) / 2 + 0 * x < _EXACT

        # The error grows with the spread, so the widest row usually answers for them all.
        inexact = (
            np.empty(0, dtype=np.intp) if is_exact(spread.max(keepdims=True)) else np.flatnonzero(~is_exact(spread))
        )
        spread += 1
        return self._centre(shares), x * np.sqrt(spread, out=spread), inexact

    def _mended(self, eta: Floats, inexact: Ints, q: float, upper: bool) -> Floats:
        values = self._family.link.mean(eta)
        if len(inexact):
            values[inexact] = self._take(inexact).marginal._quantile(np.asarray(q), upper)
        return values

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        if q.size > 1:
            return self.marginal._quantile(q, upper)
        level = q.item()
        centre, distance, inexact = self._both_sides(min(level, 1 - level))
        eta = centre + distance * (1 if upper == (level < 0.5) else -1)
        return self._mended(eta, inexact, level, upper).reshape(np.broadcast_shapes(q.shape, self.shape))

    def _interval(self, level: float) -> tuple[Floats, Floats]:
        tail = (1 - level) / 2
        centre, distance, inexact = self._both_sides(tail)
        return self._mended(centre - distance, inexact, tail, False), self._mended(
            centre + distance, inexact, tail, True
        )

    def _mean(self) -> Floats:
        return self._centre(self._shortcut.weights) if self._family.link is IDENTITY else self.marginal._mean()

    def variance_parts(self) -> tuple[Floats, Floats]:
        """Var E[Y | θ] and E Var[Y | θ]."""
        if self._family.link is not IDENTITY:
            return self.marginal.variance_parts()
        shortcut, weights = self._shortcut, self._shortcut.weights
        drifts = np.sqrt(weights)[:, None] * (shortcut.mean - weights @ shortcut.mean) @ shortcut.rotation.T
        between = (self._block.entries.times(np.linalg.qr(drifts, mode="r")) ** 2).sum(axis=0)
        return weights @ shortcut.variance @ self._squares + between, weights @ shortcut.sigma**2

    def _var(self) -> Floats:
        return np.add(*self.variance_parts())

    def _support(self) -> tuple[Floats, Floats]:
        low, high = self._family.link.bounds
        return np.asarray(low), np.asarray(high)

    def _take(self, index: Ints) -> LinearRows:
        return LinearRows(self._family, self._shortcut, self._block.take(index), self._mixture)
