"""What the two models with a gamma prior on a rate of events share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Bools
from foretell.conjugate.elicit import gamma_with_interval
from foretell.conjugate.exchangeable import Exchangeable
from foretell.conjugate.model import LOW_INFORMATION
from foretell.conjugate.rules import POSITIVE, checked_together
from foretell.distributions.arguments import Values
from foretell.distributions.closed import ClosedForm
from foretell.distributions.gamma import Gamma


@dataclass(frozen=True, eq=False, repr=False)
class GammaRate(Exchangeable):
    """Events at a rate that is Gamma(shape, rate): as if `shape` events had been seen in an exposure of `rate`."""

    shape: Values
    rate: Values

    _parameter_names = ("rate",)

    @classmethod
    def from_mean(cls, mean: ArrayLike, sample_size: ArrayLike) -> Self:
        """Return the prior with this mean rate of events, worth an exposure (or a time) of `sample_size`."""
        centre, size = checked_together(mean=(POSITIVE, mean), sample_size=(POSITIVE, sample_size))
        return cls(centre * size, size)

    @classmethod
    def low_information(cls, mean: ArrayLike) -> Self:
        """Return the prior with this mean rate of events, worth an exposure of 0.001."""
        return cls.from_mean(mean, LOW_INFORMATION)

    @classmethod
    def from_interval(cls, lower: ArrayLike, upper: ArrayLike, level: float = 0.95) -> Self:
        """Return the prior with this equal-tailed interval for the rate of events."""
        return cls(*gamma_with_interval(lower, upper, level))

    @property
    def sample_size(self) -> Values:
        """The exposure that the model is worth: its `rate`."""
        return self.rate

    def _improper(self) -> Bools:
        return (self.shape == 0) | (self.rate == 0)

    def _laws(self) -> tuple[ClosedForm, ...]:
        return (Gamma(self.shape, self.rate),)

    def _notes(self) -> dict[str, Values]:
        return {"mean": np.divide(self.shape, self.rate), "sample size": self.rate}
