"""The law of a mean, or of a coefficient: a link applied to η, without any noise."""

import numpy as np
from scipy import special

from foretell.arrays import Floats, Ints
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.blend import Blend, columns
from foretell.distributions.regression.links import IDENTITY, Link


class Linked(Blend):
    """The law of `scale * link.mean(η)`, where `scale` broadcasts against `(nodes, rows)`."""

    discrete = False

    def __init__(
        self,
        weights: Floats,
        eta: Bell,
        central: Floats | None = None,
        link: Link = IDENTITY,
        scale: Floats | float = 1.0,
    ) -> None:
        # The smallest sd turns a known value into a step and not into 0 / 0.
        super().__init__(weights, Bell(eta.mean, np.maximum(eta.sd, 1e-300), eta.bend), central)
        self.link, self.scale = link, np.atleast_1d(scale)

    def _score(self, x: Floats) -> Floats:
        return self.eta.score(self.link.eta(x / self.scale))

    def _cdf(self, x: Floats) -> Floats:
        return self._mix(x, lambda points: special.ndtr(self._score(points)))

    def _sf(self, x: Floats) -> Floats:
        return self._mix(x, lambda points: special.ndtr(-self._score(points)))

    def _logp(self, x: Floats) -> Floats:
        def log_density(points: Floats) -> Floats:
            eta = self.link.eta(points / self.scale)
            z = self.eta.score(eta)
            value = -z * z / 2 - np.log(self.eta.slope(z) * self.scale * np.sqrt(2 * np.pi)) - self.link.log_slope(eta)
            return np.where(np.isinf(z) | np.isinf(eta), -np.inf, value)

        return self._mix_logs(x, log_density)

    def _moments(self) -> tuple[Floats, Floats]:
        first, spread = self.link.moments(self.eta)
        return self._pooled(self.scale * first, self.scale**2 * spread)

    def _mean(self) -> Floats:
        return self._moments()[0]

    def _var(self) -> Floats:
        return self._moments()[1]

    def _support(self) -> tuple[Floats, Floats]:
        low, high = self.link.bounds
        return np.asarray(low), np.asarray(high if high == np.inf else high * self.scale)

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        if len(self.weights) > 1:
            return super()._quantile(q, upper)
        eta = self.eta.map(lambda array: array[0]).at(-special.ndtri(q) if upper else special.ndtri(q))
        return self.scale.reshape(-1) * self.link.mean(eta)

    def _quantile_guess(self, q: Floats, upper: bool) -> tuple[Floats, Floats]:
        centre, variance = self._eta_moments()
        eta = centre + np.sqrt(variance) * (-special.ndtri(q) if upper else special.ndtri(q))
        scale = self._average(self.scale * np.ones_like(self.eta.mean))
        return scale * self.link.mean(eta), scale * np.exp(self.link.log_slope(eta)) * np.sqrt(variance)

    def _take(self, index: Ints) -> Linked:
        return Linked(*self._picked(index), self.link, columns(index)(self.scale))
