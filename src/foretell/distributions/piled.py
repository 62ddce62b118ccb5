"""Contrasts of betas or gammas with a shape below 1, which can pile up closer to an end than a float can tell."""

from functools import cached_property
from typing import cast

import numpy as np
from scipy.special import expit, log_expit

from foretell.arrays import Floats, Ints
from foretell.distributions.beta_prime import BetaPrime
from foretell.distributions.closed import ClosedForm
from foretell.distributions.contrast_law import Contrast
from foretell.distributions.logit_beta import LogitBeta
from foretell.distributions.quadrature import integrate
from foretell.distributions.search import at_scores, row_numbers
from foretell.distributions.views import plain

_SCORES = np.array([-20, -11, -7.5, -5, -2.5, 0, 2.5, 5, 7.5, 11, 20])[:, None]
_TINY, _HUGE = float(np.finfo(float).tiny), float(np.finfo(float).max)
# Neighbouring floats between which the cdf can leap, and the quantile to give there.
_RATIO_LEAPS = ((0.0, _TINY, 0.0), (1 - 2e-16, 1 + 2e-16, 1.0), (_HUGE, np.inf, np.inf))
_DIFFERENCE_LEAPS = ((-_TINY, _TINY, 0.0), (-1.0, -1 + 2e-16, -1.0), (1 - 2e-16, 1.0, 1.0))


class _Piled(Contrast):
    @cached_property
    def _parameters(self) -> Floats:
        """A's two parameters and then B's, for each row."""
        sides = (cast(ClosedForm, plain(law._take(self._rows))) for law in (self._sides.a, self._sides.b))
        return np.array([np.broadcast_to(part, self.shape) for law in sides for part in law.parameters])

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
        return at_scores(LogitBeta(*self._parameters[2:]), _SCORES)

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
            a, b = (LogitBeta(*shapes) for shapes in np.split(self._parameters[:, rows[i]], 2))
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
