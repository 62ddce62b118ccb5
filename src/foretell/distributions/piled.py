"""Contrasts of betas or gammas with a shape below 1, which can pile up closer to an end than a float can tell."""

from functools import cached_property

import numpy as np
from scipy.special import digamma, expit, log_expit, polygamma

from foretell.arrays import Floats, Ints
from foretell.distributions.beta_prime import BetaPrime
from foretell.distributions.closed import ClosedForm
from foretell.distributions.contrast_law import Contrast
from foretell.distributions.quadrature import integrate
from foretell.distributions.search import at_scores, row_numbers
from foretell.distributions.special import log_beta_cdf, log_logit_beta_density
from foretell.distributions.views import plain

# Past this logit both log density and log tail are straight lines.
_EDGE = 600.0
_SCORES = np.array([-20, -11, -7.5, -5, -2.5, 0, 2.5, 5, 7.5, 11, 20])[:, None]
_TINY, _HUGE = float(np.finfo(float).tiny), float(np.finfo(float).max)
# Neighbouring floats between which the cdf can leap, and the quantile to give there.
_RATIO_LEAPS = ((0.0, _TINY, 0.0), (1 - 2e-16, 1 + 2e-16, 1.0), (_HUGE, np.inf, np.inf))
_DIFFERENCE_LEAPS = ((-_TINY, _TINY, 0.0), (-1.0, -1 + 2e-16, -1.0), (1 - 2e-16, 1.0, 1.0))


class _Logit(ClosedForm):
    """The law of logit X, for X ~ Beta(a, b)."""

    law = "logit_beta"

    def _logp(self, x: Floats) -> Floats:
        (a, b), held = self._arrays, np.clip(x, -_EDGE, _EDGE)
        return log_logit_beta_density(expit(held), expit(-held), a, b) - np.where(x < 0, a, b) * np.abs(x - held)

    def _cdf(self, x: Floats) -> Floats:
        (a, b), held = self._arrays, np.clip(x, -_EDGE, _EDGE)
        over = x > _EDGE
        held, a, b = np.where(over, -held, held), np.where(over, b, a), np.where(over, a, b)
        tail = log_beta_cdf(expit(held), expit(-held), a, b) - a * np.maximum(np.abs(x) - _EDGE, 0)
        return np.where(over, -np.expm1(tail), np.exp(tail))

    def _sf(self, x: Floats) -> Floats:
        return _Logit(*self._arrays[::-1])._cdf(-x)

    def _mean(self) -> Floats:
        return digamma(self._arrays[0]) - digamma(self._arrays[1])

    def _var(self) -> Floats:
        return polygamma(1, self._arrays[0]) + polygamma(1, self._arrays[1])


class _Piled(Contrast):
    @cached_property
    def _parameters(self) -> Floats:
        """A's two parameters and then B's, for each row."""
        sides = (plain(law._take(self._rows)) for law in (self._sides.a, self._sides.b))
        return np.array([np.broadcast_to(part, self.shape) for law in sides for part in vars(law)["_arrays"]])

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        # A search would crawl towards a leap, so those are tried first.
        shape = np.broadcast_shapes(q.shape, self.shape)
        found, q = np.full(shape, np.nan), np.broadcast_to(q, shape)
        for *ends, value in _RATIO_LEAPS if self._divide else _DIFFERENCE_LEAPS:
            tails = (self.sf if upper else self.cdf)(np.array(ends)[:, None])
            found[(tails.min(axis=0) <= q) & (q <= tails.max(axis=0))] = value
        if (left := np.isnan(found)).any():
            found[left] = Contrast._quantile(self._take(row_numbers(self, shape)[left.ravel()]), q[left], upper)
        return found


class PiledGammas(_Piled):
    """The difference of independent gammas. Their ratio tells which is greater, however small both are."""

    def _chance(self, x: Floats, upper: bool) -> Floats:
        a, a_rate, b, b_rate = self._parameters
        ratio = BetaPrime(a, b, b_rate / a_rate)
        return np.where((x == 0) & ~self._same, (ratio.sf if upper else ratio.cdf)(1.0), super()._chance(x, upper))


class PiledBetas(_Piled):
    """The difference or ratio of independent betas, integrated over the logit of B."""

    @cached_property
    def _knots(self) -> Floats:
        return at_scores(_Logit(*self._parameters[2:]), _SCORES)

    def _edge(self, logit: Floats, x: Floats) -> Floats:
        """Return the logit of the A that gives x with this B."""
        if self._divide:
            edge = log_expit(logit) + np.log(x) - np.log(np.maximum(expit(-logit) + (1 - x) * expit(logit), 0))
        else:
            edge = np.log(np.maximum(expit(logit) + x, 0)) - np.log(np.maximum(expit(-logit) - x, 0))
        return np.where(x == self._neutral, logit, edge)

    def _chance(self, x: Floats, upper: bool) -> Floats:
        shape = np.broadcast_shapes(x.shape, self.shape)
        points, rows = np.broadcast_to(x, shape).ravel(), row_numbers(self, shape)

        def term(logit: Floats, i: Ints) -> Floats:
            a, b = (_Logit(*shapes) for shapes in np.split(self._parameters[:, rows[i]], 2))
            return (a._sf if upper else a._cdf)(self._edge(logit, points[i])) * np.exp(b._logp(logit))

        # A far wider law would hide its bend, and the narrower A's rise, inside one panel.
        knots = self._knots[:, rows]
        marks = np.clip(np.array([-700, -100, -30, -8, 0, 8, 30, 100, 700.0])[:, None], knots[0], knots[-1])
        found = integrate(term, np.sort(np.vstack([knots, marks]), axis=0), 1e-9)[0].reshape(shape)
        return np.where(self._same, 1.0 * ((x >= self._neutral) != upper), found)

    def _ratio_power(self, power: int) -> Floats:
        (a, b, c, d), k = self._parameters, np.arange(power)[:, None]
        return np.where(c > power, ((a + k) / (a + b + k) * (c + d - 1 - k) / (c - 1 - k)).prod(axis=0), np.inf)

    def _mean(self) -> Floats:
        return np.where(self._same, 1.0, self._ratio_power(1)) if self._divide else super()._mean()

    def _var(self) -> Floats:
        if not self._divide:
            return super()._var()
        square = self._ratio_power(2)
        return np.where(self._same, 0.0, np.where(np.isinf(square), np.inf, square - self._ratio_power(1) ** 2))
