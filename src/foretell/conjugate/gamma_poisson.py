"""Counts of events, with a gamma prior on their rate."""

from dataclasses import dataclass
from typing import ClassVar, Self

from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.conjugate.exchangeable import Adder
from foretell.conjugate.gamma_rate import GammaRate
from foretell.conjugate.model import Theta
from foretell.conjugate.rules import COUNT, NOT_NEGATIVE, POSITIVE, checked_together
from foretell.distributions.arguments import refuse
from foretell.distributions.closed import ClosedForm
from foretell.distributions.negative_binomial import NegativeBinomial
from foretell.distributions.poisson import Poisson
from foretell.distributions.predictive import Predictive


@dataclass(frozen=True, eq=False, repr=False)
class GammaPoisson(GammaRate):
    """Poisson counts whose mean per unit of exposure is Gamma(shape, rate).

    >>> GammaPoisson(shape=2, rate=1).update([3, 0, 4])
    GammaPoisson(shape=9, rate=4; mean 2.25, sample size 4)
    """

    _rules: ClassVar = {"shape": POSITIVE, "rate": NOT_NEGATIVE}
    _theta_rules = (NOT_NEGATIVE,)

    @classmethod
    def jeffreys(cls) -> Self:
        """Return Jeffreys' prior, Gamma(½, 0). It is improper until it has seen some exposure."""
        return cls(0.5, 0)

    def update(self, y: ArrayLike, exposure: ArrayLike = 1) -> Self:
        """Return the posterior after counts `y` over `exposure`. The last axis is pooled: a 2-D array is a batch."""
        return self._update(self._observed(y, exposure))

    def update_separately(self, y: ArrayLike, exposure: ArrayLike = 1) -> Self:
        """Return a batch with one posterior for each element."""
        return self._update(self._observed(y, exposure), separately=True)

    def predict(self, exposure: ArrayLike = 1, *, repeats: int | None = None) -> Predictive:
        """Return the law of the count, given its `exposure`. `repeats` gives that many rows for each model."""
        return self._predict(repeats, "exposure", NOT_NEGATIVE.check(exposure, "exposure", missing=True))

    def predict_rows(self, index: ArrayLike, exposure: ArrayLike = 1) -> Predictive:
        """Return one row for each model number in `index`. Rows of one model share its parameter."""
        return self._predict_rows(index, NOT_NEGATIVE.check(exposure, "exposure", missing=True))

    def _observed(self, y: ArrayLike, exposure: ArrayLike = 1) -> dict[str, Floats]:
        counts, sizes = checked_together(y=(COUNT, y), exposure=(NOT_NEGATIVE, exposure), missing=True)
        refuse((counts > 0) & (sizes == 0), counts, "y", "there can be no events in an exposure of 0, so fix the row")
        return {"y": counts, "exposure": sizes}

    def _absorb(self, add: Adder, *data: Floats) -> Self:
        y, exposure = data
        return self._trusted(self.shape + add(y), self.rate + add(exposure))

    def _size(self, *data: Floats) -> Floats:
        return data[1]

    def _predictive(self, size: Floats) -> ClosedForm:
        return NegativeBinomial(self.shape, self.shape / self.rate * size)

    def _likelihood(self, theta: Theta, size: Floats) -> ClosedForm:
        return Poisson(size * theta[0])

    def _unit_variances(self) -> tuple[Floats, Floats]:
        return self._laws()[0]._var(), self._laws()[0]._mean()
