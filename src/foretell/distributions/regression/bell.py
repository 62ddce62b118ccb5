"""A normal law with a little skew: the uncertainty in a linear predictor."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foretell.arrays import Floats
from foretell.distributions.regression.rules import hermite

# z is bent by a hyperbola, whose straight ends keep the tails normal and so keep E exp(η) finite.
_KNEE = 1.5
_nodes, _weights = hermite(64)
_LIFT = _weights @ np.hypot(_nodes, _KNEE)
_curve = np.hypot(_nodes, _KNEE) - _LIFT
_CURVE_VARIANCE = _weights @ _curve**2
_BENDS = np.linspace(-0.9, 0.9, 181)
_SKEWS = (_nodes + _BENDS[:, None] * _curve) ** 3 @ _weights / (1 + _CURVE_VARIANCE * _BENDS**2) ** 1.5


@dataclass(frozen=True, slots=True)
class Bell:
    """The law of `at(z)` for a standard normal z. It has this `mean` and `sd`, and is normal without a `bend`."""

    mean: Floats
    sd: Floats
    bend: Floats | None = None

    @staticmethod
    def skewed(mean: Floats, sd: Floats, skew: Floats | None) -> Bell:
        """Match three moments; a skewness beyond about ±1.1 is cut to that."""
        return Bell(mean, sd, None if skew is None else np.interp(skew, _SKEWS, _BENDS))

    def skewness(self) -> Floats | float:
        """The third standardised moment."""
        return 0.0 if self.bend is None else np.interp(self.bend, _BENDS, _SKEWS)

    def map(self, change: Callable[[Floats], Floats]) -> Bell:
        """Apply `change`, such as picking rows, to every array."""
        return Bell(change(self.mean), change(self.sd), None if self.bend is None else change(self.bend))

    def at(self, z: Floats) -> Floats:
        """The value whose normal score is `z`."""
        if self.bend is None:
            return self.mean + self.sd * z
        return self.mean + self._scale(self.bend) * (z + self.bend * (np.sqrt(z * z + _KNEE**2) - _LIFT))

    def slope(self, z: Floats) -> Floats:
        """The derivative of `at`."""
        if self.bend is None:
            return self.sd
        return self._scale(self.bend) * (1 + self.bend * z / np.sqrt(z * z + _KNEE**2))

    def score(self, value: Floats) -> Floats:
        """The inverse of `at`."""
        if self.bend is None:
            return (value - self.mean) / self.sd
        bent = np.clip((value - self.mean) / self._scale(self.bend), -1e100, 1e100) + self.bend * _LIFT
        straight = 1 - self.bend**2
        return (bent - self.bend * np.sqrt(bent * bent + _KNEE**2 * straight)) / straight

    def _scale(self, bend: Floats) -> Floats:
        return self.sd / np.sqrt(1 + _CURVE_VARIANCE * bend**2)
