"""The law of a new observation: a likelihood averaged over η and over the posterior's nodes."""

from functools import cached_property

import numpy as np
from scipy import special

from foretell.arrays import Floats, Ints
from foretell.distributions import search
from foretell.distributions.regression import mixed_walk
from foretell.distributions.regression.averaging import average_log_density, average_tail
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.blend import Blend, columns
from foretell.distributions.regression.likelihood import Likelihood
from foretell.distributions.regression.shifted import is_narrow, shifted_quantiles


class Compound(Blend):
    """The likelihood's parameters broadcast against `(nodes, rows)`."""

    discrete: bool

    def __init__(self, likelihood: Likelihood, weights: Floats, eta: Bell, central: Floats | None = None) -> None:
        super().__init__(weights, eta, central)
        self.likelihood, self.discrete = likelihood, likelihood.discrete

    @cached_property
    def _closed(self) -> Likelihood | None:
        return self.likelihood.blurred(self.eta.sd) if self.eta.bend is None else None

    def _tail_at(self, x: Floats, upper: bool) -> Floats:
        if (closed := self._closed) is not None:
            return self._mix(x, lambda y: closed.tail(y, self.eta.mean, upper))
        if self.discrete:
            return self._mix(x, lambda y: average_tail(self.likelihood, self.eta, y, upper))
        inside = x > self.likelihood.bounds()[0]
        found = self._mix(np.where(inside, x, 1.0), lambda y: average_tail(self.likelihood, self.eta, y, upper))
        return np.where(inside, found, float(upper))

    def _log_tail_at(self, x: Floats, upper: bool) -> Floats:
        if (closed := self._closed) is None:
            return np.log(self._tail_at(x, upper))
        return self._mix_logs(x, lambda y: closed.log_tail(y, self.eta.mean, upper))

    def _cdf(self, x: Floats) -> Floats:
        return self._tail_at(x, upper=False)

    def _sf(self, x: Floats) -> Floats:
        return self._tail_at(x, upper=True)

    def _logcdf(self, x: Floats) -> Floats:
        return self._log_tail_at(x, upper=False)

    def _logsf(self, x: Floats) -> Floats:
        return self._log_tail_at(x, upper=True)

    def node_log_density(self, y: Floats) -> Floats:
        """The log density or mass at y under each node."""
        if (closed := self._closed) is not None:
            return closed.kernel(y, self.eta.mean) + closed.constant(y)
        return average_log_density(self.likelihood, self.eta, y)

    def _logp(self, x: Floats) -> Floats:
        inside = self.discrete | (x > self.likelihood.bounds()[0])
        return np.where(inside, self._mix_logs(np.where(inside, x, 1.0), self.node_log_density), -np.inf)

    def node_moments(self) -> tuple[Floats, Floats]:
        """Under each node, the expectation and the variance of E[Y | η]."""
        first, spread = self.likelihood.link.moments(self.eta)
        scale = self.likelihood.scale()
        return scale * first, scale**2 * spread

    def variance_parts(self) -> tuple[Floats, Floats]:
        """Var E[Y | θ] and E Var[Y | θ]."""
        mean, spread = self.node_moments()
        noise = self.likelihood.noise(mean, spread)
        # Where some nodes have no variance at all (df ≤ 2), it is reported given the others.
        weights = self.weights * np.isfinite(noise) * (1.0 if self.central is None else self.central)
        return self._pooled(mean, spread)[1], np.where(weights.any(axis=0), self._average(noise, weights), np.inf)

    def _mean(self) -> Floats:
        return self._average(self.node_moments()[0])

    def _var(self) -> Floats:
        return np.add(*self.variance_parts())

    def _support(self) -> tuple[Floats, Floats]:
        low, high = self.likelihood.bounds()
        return np.asarray(low), np.asarray(high)

    @cached_property
    def _chance_of_none(self) -> Floats | None:
        """P(Z = 0) where the outcome is 0 or 1, which settles every quantile."""
        if not self.discrete or (np.asarray(self.likelihood.bounds()[1]) != 1).any():
            return None
        return (self.weights * average_tail(self.likelihood, self.eta, np.zeros((1, 1)), upper=False)).sum(axis=0)

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        if self._chance_of_none is not None and not (upper and q.min() < 1e-6):
            return np.heaviside((1 - q if upper else q) * (1 - search.TIE) - self._chance_of_none, 0.0)
        return super()._quantile(q, upper) if q.ndim else self._quantiles([(q, upper)])[0]

    def _interval(self, level: float) -> tuple[Floats, Floats]:
        if self._chance_of_none is not None:
            return super()._interval(level)
        tail = np.asarray((1 - level) / 2)
        lower, upper = self._quantiles([(tail, False), (tail, True)])
        return lower, upper

    def _quantiles(self, tails: list[tuple[Floats, bool]]) -> list[Floats]:
        """The quantiles of these lower or upper tails, in rising order: by a shortcut, and where it fails a search."""
        likelihood, levels = self.likelihood, np.array([1 - q if upper else q for q, upper in tails])
        if mixed_walk.pays(likelihood, self.eta, levels):
            found = list(
                mixed_walk.walked(likelihood, self.weights, self.eta, levels, self._quantile_guess(*tails[-1])[0])
            )
        elif self.weights.shape[1] == 1 and is_narrow(likelihood, self.eta):
            noise = Compound(likelihood, self.weights, Bell(0 * self.weights, 0 * self.weights))
            found = [
                shifted_quantiles(likelihood, self.weights, self.eta, search.quantile(noise, *tail)) for tail in tails
            ]
        else:
            return [search.quantile(self, *tail) for tail in tails]
        for values, tail in zip(found, tails, strict=True):
            if len(left := np.flatnonzero(np.isnan(values))):
                values[left] = search.quantile(self._take(left), *tail)
        return found

    def _quantile_guess(self, q: Floats, upper: bool) -> tuple[Floats, Floats]:
        centre, variance = self._eta_moments()
        heaviest = np.argmax(self.weights.sum(axis=1))
        typical = self.likelihood.map(lambda array: array[heaviest % len(array)] if array.ndim > 1 else array)
        mean = typical.mean(centre)
        # The normal score is shared between η and the noise by their parts of the variance.
        width = typical.threshold(mean)[1]
        whole = np.sqrt(variance + width**2)
        z = -special.ndtri(q) if upper else special.ndtri(q)
        below, x, above = (
            typical.near_quantile(centre + score * variance / whole, score * width / whole)
            for score in (z - 0.1, z, z + 0.1)
        )
        return (np.ceil(x - 0.5) if self.discrete else x), 5 * (above - below)

    def _take(self, index: Ints) -> Compound:
        return Compound(self.likelihood.map(columns(index)), *self._picked(index))
