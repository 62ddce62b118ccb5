"""The exact posterior of a linear model with normal priors: normal given sigma, and a quadrature over sigma.

One singular value decomposition makes the coefficients independent at every sigma at once. Every array has an
axis for the `by` groups: the first, or the second after that of the nodes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foretell.arrays import Floats
from foretell.inference.batches import take
from foretell.inference.hyper.line import Span
from foretell.inference.hyper.space import Axis
from foretell.inference.moments import Moments
from foretell.priors.coefficients import Priors

NODES = 49
# The grid reaches this many nats below the peak, which leaves room for far tails and for leaving rows out.
_DEPTH = 45.0


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The coefficients are `origin + rotation @ v`. The prior of v is standard normal, and the data say that
    `target` is `strength * v` plus noise. `spare` more observations have the sum of squares `squares`."""

    origin: Floats
    rotation: Floats
    strength: Floats
    target: Floats
    spare: Floats
    squares: Floats

    @staticmethod
    def of(moments: Moments, priors: Priors) -> Spectrum:
        """Working with square roots keeps the digits that a near-perfect fit needs."""
        root, target, squares, _ = moments.triangle
        origin, spread = priors.coefficients.normal_form()
        means = np.sqrt(moments.weight)[:, None] * moments.mean
        root, target = np.concatenate([root, means[:, None, :-1]], axis=1), np.hstack([target, means[:, -1:]])
        left, strength, right = np.linalg.svd(root @ spread)
        # What is only rounding in a singular value must not count as data when sigma is as small.
        strength = np.where(strength > 1e-14 * strength.max(axis=1, keepdims=True, initial=0.0), strength, 0.0)
        target = np.vecmat(target - np.matvec(root, origin - moments.pilot), left)
        # No fit is closer than the rounding of its outcomes.
        size = np.abs(moments.mean[:, -1]) + np.sqrt(moments.repiloted(-moments.pilot).variances[:, -1])
        floor = moments.weight * (1e-15 * np.where(size > 0, size, 1.0)) ** 2
        squares = squares + target[:, -1] ** 2 + floor
        return Spectrum(origin, spread @ right.mT, strength, target[:, :-1], moments.weight - origin.shape[1], squares)

    def log_likelihood(self, sigma: Floats) -> Floats:
        """The log marginal likelihood at each `(nodes, groups)` value of sigma."""
        variance = self.strength**2 + sigma[..., None] ** 2
        within = (np.log(variance) + self.target**2 / variance).sum(axis=-1)
        return -self.spare * np.log(sigma) - (self.squares / sigma**2 + within) / 2

    def given(self, sigma: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of v at each value of sigma."""
        noise = sigma[..., None] ** 2
        total = self.strength**2 + noise
        return self.strength * self.target / total, noise / total


@dataclass(frozen=True, eq=False)
class Quadrature:
    """A spectrum with the prior of its sigma, or the value that sigma is fixed at."""

    spectrum: Spectrum
    axis: Axis | None
    fixed: Floats | None

    @staticmethod
    def of(moments: Moments, priors: Priors) -> Quadrature:
        """The posterior of each group."""
        spectrum, law = Spectrum.of(moments, priors), priors.hyper["sigma"]
        if law.law == "fixed":
            return Quadrature(spectrum, None, law.parameters[0])
        return Quadrature(spectrum, Axis.positive(law.built()), None)

    def _log_density(self, points: Floats) -> Floats:
        assert self.axis is not None
        logs = self.spectrum.log_likelihood(self.axis.link.mean(points)) + self.axis.log_prior(points)
        return np.where(np.isnan(logs), -np.inf, logs)

    @cached_property
    def _span(self) -> Span:
        """Where sigma's posterior lies on its unbounded scale."""
        assert self.axis is not None
        spectrum = self.spectrum
        squares = np.where(spectrum.spare > 0, spectrum.squares, (spectrum.target**2).sum(axis=1) + spectrum.squares)
        guess = np.sqrt(squares / np.maximum(spectrum.spare, 1.0))
        peak = np.where(guess > 0, self.axis.point(guess), self.axis.prior_points(np.asarray(0.5)))
        return Span.found(self._log_density, (peak - 48, peak + 48), NODES, NODES // 4, _DEPTH)

    def grid(self, count: int = NODES, reach: float = 1.0) -> tuple[Floats, Floats]:
        """Values of sigma and their weights, `(count, groups)`, over this share of its range."""
        if self.axis is None:
            assert self.fixed is not None
            return self.fixed[None], np.ones((1, len(self.fixed)))
        points, spacing = self._span.grid(count, reach)
        logs = self._log_density(points)
        weights = np.exp(logs - logs.max(axis=0)) * spacing
        return self.axis.link.mean(points), weights / weights.sum(axis=0)

    @cached_property
    def nodes(self) -> tuple[Floats, Floats]:
        """The usual grid."""
        return self.grid()

    def of_rows(self, groups: np.ndarray) -> tuple[Spectrum, Floats, Floats]:
        """The spectrum, the sigmas and their weights for each of `groups`."""
        sigma, weights = self.nodes
        return take(self.spectrum, groups), sigma[:, groups], weights[:, groups]
