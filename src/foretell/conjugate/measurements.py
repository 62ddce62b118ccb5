"""What the two models of normal observations share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.conjugate.exchangeable import Exchangeable
from foretell.conjugate.model import LOW_INFORMATION
from foretell.conjugate.rules import FINITE
from foretell.distributions.predictive import Predictive


@dataclass(frozen=True, eq=False, repr=False)
class Measurements(Exchangeable):
    """Normal observations with an unknown mean."""

    @classmethod
    def from_mean(cls, mean: ArrayLike, sample_size: ArrayLike, noise_sd: ArrayLike) -> Self:
        """Return the prior with this mean, worth `sample_size` observations."""
        raise NotImplementedError

    @classmethod
    def low_information(cls, mean: ArrayLike, noise_sd: ArrayLike) -> Self:
        """Return the prior with this mean, worth a thousandth of an observation."""
        return cls.from_mean(mean, LOW_INFORMATION, noise_sd)

    def update(self, y: ArrayLike) -> Self:
        """Return the posterior after observations `y`. The last axis is pooled, so a 2-D array makes a batch."""
        return self._update(self._observed(y))

    def update_separately(self, y: ArrayLike) -> Self:
        """Return a batch with one posterior for each element."""
        return self._update(self._observed(y), separately=True)

    def predict(self, *, repeats: int | None = None) -> Predictive:
        """Return the law of the next observation. `repeats` gives that many rows for each model."""
        return self._predict(repeats)

    def _observed(self, y: ArrayLike) -> dict[str, Floats]:
        return {"y": FINITE.check(y, "y", missing=True), "count": np.ones(())}
