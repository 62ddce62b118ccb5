"""The law of a distribution's difference from a known number, or its ratio to one."""

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.base import Distribution
from foretell.distributions.quadrature import Integrand


class Rescaled(Distribution):
    """The law of Z / unit + shift, row by row. `stepped` says that Z takes only separate values."""

    shape: tuple[int, ...]
    discrete: bool

    def __init__(self, base: Distribution, unit: Floats, shift: Floats, discrete: bool, stepped: bool) -> None:
        self.base, self.shape, self.discrete, self._stepped = base, base.shape, discrete, stepped
        self._unit, self._shift = (np.broadcast_to(values, base.shape) for values in (unit, shift))

    def _forth(self, z: Floats) -> Floats:
        return z / self._unit + self._shift

    def _back(self, x: Floats) -> Floats:
        """Return the z to take a tail at. If the order is reversed, it is just below, as a step at z counts."""
        z = (x - self._shift) * self._unit
        slack = 1e-15 * (np.abs(z) + np.abs(self._shift) + np.finfo(float).tiny) * (1 if self.base.discrete else 8)
        return z + self._stepped * np.sign(self._unit) * slack

    def _chance(self, x: Floats, upper: bool) -> Floats:
        z, flipped = self._back(x), self._unit < 0
        near, far = (self.base.sf, self.base.cdf) if upper else (self.base.cdf, self.base.sf)
        return np.where(flipped, np.asarray(far(z)), np.asarray(near(z))) if flipped.any() else near(z)

    def _cdf(self, x: Floats) -> Floats:
        return self._chance(x, upper=False)

    def _sf(self, x: Floats) -> Floats:
        return self._chance(x, upper=True)

    def _logp(self, x: Floats) -> Floats:
        self._require_density()
        return self.base._log_density((x - self._shift) * self._unit) + np.log(np.abs(self._unit))

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        z = self.base._quantile(q, upper)
        if (flipped := self._unit < 0).any():
            # Where the cdf meets q exactly, the other end of its flat stretch is now the least value.
            nudge = self._stepped * (1e-7 if upper else -1e-7) * np.minimum(q, 1 - q)
            z = np.where(flipped, self.base._quantile(q + nudge, not upper), z)
        return self._forth(z)

    def _mean(self) -> Floats:
        return self._forth(self.base._mean())

    def _var(self) -> Floats:
        return self.base._var() / self._unit**2 + 0 * self._shift

    def _mode(self) -> Floats:
        return self._forth(self.base._mode())

    def _support(self) -> tuple[Floats, Floats]:
        first, second = map(self._forth, self.base._support())
        return np.minimum(first, second), np.maximum(first, second)

    def _expect(self, f: Integrand, rows: Ints) -> Floats:
        return self.base._expect(lambda z, i: f(z / self._unit[rows[i]] + self._shift[rows[i]], i), rows)

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        return self._forth(self.base._rvs(size, rng))

    def _take(self, index: Ints) -> Rescaled:
        return Rescaled(self.base._take(index), self._unit[index], self._shift[index], self.discrete, self._stepped)
