"""Measurements with known noise, and a normal prior on their mean."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from foretell.arrays import Bools, Floats
from foretell.conjugate.elicit import stated
from foretell.conjugate.exchangeable import Adder
from foretell.conjugate.measurements import Measurements
from foretell.conjugate.model import Theta
from foretell.conjugate.rules import FINITE, POSITIVE, POSITIVE_OR_INFINITE, checked_together
from foretell.distributions.arguments import Values
from foretell.distributions.closed import ClosedForm
from foretell.distributions.normal import Normal


@dataclass(frozen=True, eq=False, repr=False)
class NormalNormal(Measurements):
    """Normal observations with a known `noise_sd`, whose mean is N(mean, sd²).

    >>> NormalNormal(0, 1, noise_sd=1).update([2, 4, 6])
    NormalNormal(mean=3, sd=0.5, noise_sd=1; sample size 4)
    """

    mean: Values
    sd: Values
    noise_sd: Values

    _rules: ClassVar = {"mean": FINITE, "sd": POSITIVE_OR_INFINITE, "noise_sd": POSITIVE}
    _parameter_names = ("mean",)
    _theta_rules = (FINITE,)

    @classmethod
    def from_mean(cls, mean: ArrayLike, sample_size: ArrayLike, noise_sd: ArrayLike) -> Self:
        """Return the prior with this mean, worth `sample_size` observations."""
        size, noise = checked_together(sample_size=(POSITIVE, sample_size), noise_sd=(POSITIVE, noise_sd))
        return cls(mean, noise / np.sqrt(size), noise)

    @classmethod
    def from_interval(cls, lower: ArrayLike, upper: ArrayLike, level: float = 0.95, *, noise_sd: ArrayLike) -> Self:
        """Return the prior with this equal-tailed interval for the mean."""
        low, high, tail = stated(lower, upper, level, FINITE)
        return cls((low + high) / 2, (low - high) / (2 * ndtri(tail)), noise_sd)

    @classmethod
    def jeffreys(cls, noise_sd: ArrayLike) -> Self:
        """Return Jeffreys' prior, which is flat. It is improper until it has seen an observation."""
        return cls(0, np.inf, noise_sd)

    @property
    def sample_size(self) -> Values:
        """The number of observations that the model is worth: noise_sd² / sd²."""
        return (self.noise_sd / self.sd) ** 2

    def _absorb(self, add: Adder, *data: Floats) -> Self:
        y, count = data
        seen = add(count)
        size = self.sample_size + seen
        mean = np.where(seen > 0, (self.sample_size * self.mean + add(y)) / size, self.mean)
        return self._trusted(mean, np.where(seen > 0, self.noise_sd / np.sqrt(size), self.sd), self.noise_sd)

    def _improper(self) -> Bools:
        return self.sd == np.inf

    def _laws(self) -> tuple[ClosedForm, ...]:
        return (Normal(self.mean, self.sd),)

    def _predictive(self, size: Floats) -> ClosedForm:
        return Normal(size * self.mean, np.hypot(size * self.sd, np.sqrt(size) * self.noise_sd))

    def _likelihood(self, theta: Theta, size: Floats) -> ClosedForm:
        return Normal(size * theta[0], np.sqrt(size) * self.noise_sd)

    def _unit_variances(self) -> tuple[Floats, Floats]:
        return np.square(self.sd), np.square(self.noise_sd)

    def _notes(self) -> dict[str, Values]:
        return {"sample size": self.sample_size}
