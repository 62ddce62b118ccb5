"""Waiting times, with a gamma prior on their rate."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.conjugate.exchangeable import Adder
from foretell.conjugate.gamma_rate import GammaRate
from foretell.conjugate.model import Theta
from foretell.conjugate.rules import FLAG, NOT_NEGATIVE, POSITIVE, checked_together
from foretell.distributions.base import Distribution
from foretell.distributions.beta_prime import BetaPrime
from foretell.distributions.closed import ClosedForm
from foretell.distributions.exponential import Exponential
from foretell.distributions.gamma import Gamma
from foretell.distributions.inverse_gamma import InverseGamma
from foretell.distributions.lomax import Lomax
from foretell.distributions.predictive import Predictive

_SEED = 1958


@dataclass(frozen=True, eq=False, repr=False)
class GammaExponential(GammaRate):
    """Exponential waits whose rate is Gamma(shape, rate). A censored wait is one that had not ended.

    >>> GammaExponential(1, 2).update([3, 5, 10], censored=[False, False, True]).predict().mean()
    10.0
    """

    _rules: ClassVar = {"shape": NOT_NEGATIVE, "rate": NOT_NEGATIVE}
    _theta_rules = (POSITIVE,)

    @classmethod
    def jeffreys(cls) -> Self:
        """Return Jeffreys' prior, Gamma(0, 0). It is improper until one wait has ended."""
        return cls(0, 0)

    def update(self, y: ArrayLike, censored: ArrayLike = False) -> Self:
        """Return the posterior after waits `y`. The last axis is pooled, so a 2-D array makes a batch."""
        return self._update(self._observed(y, censored))

    def update_separately(self, y: ArrayLike, censored: ArrayLike = False) -> Self:
        """Return a batch with one posterior for each element."""
        return self._update(self._observed(y, censored), separately=True)

    def predict(self, *, repeats: int | None = None) -> Predictive:
        """Return the law of the next observation. `repeats` gives that many rows for each model."""
        return self._predict(repeats)

    def _observed(self, y: ArrayLike, censored: ArrayLike = False) -> dict[str, Floats]:
        waits, running = checked_together(y=(NOT_NEGATIVE, y), censored=(FLAG, censored), missing=True)
        return {"y": waits, "ended": 1 - running}

    def _absorb(self, add: Adder, *data: Floats) -> Self:
        y, ended = data
        return self._trusted(self.shape + add(ended), self.rate + add(y))

    def _log_score(self, law: Distribution, *data: Floats) -> Floats:
        y, ended = data
        return np.where(ended == 1, law.logpdf(y), law.logsf(y))

    def _outcome(self, law: Distribution, *data: Floats) -> Floats:
        # A censored wait is finished by a draw from its prediction, which keeps the PIT uniform under a true model.
        y, ended = data
        rest = np.random.default_rng(_SEED).random(y.shape)
        return np.where(ended == 1, y, law.isf(np.maximum(rest * law.sf(y), np.finfo(float).tiny)))

    def _predictive(self, size: Floats) -> ClosedForm:
        if (size > 1).any():
            return BetaPrime(size, self.shape, self.rate)
        return Lomax(self.shape * size, self.rate)

    def _likelihood(self, theta: Theta, size: Floats) -> ClosedForm:
        return Gamma(size, theta[0]) if (size > 1).any() else Exponential(size * theta[0])

    def _unit_variances(self) -> tuple[Floats, Floats]:
        wait = InverseGamma(self.shape, self.rate)
        return wait._var(), wait._var() + wait._mean() ** 2
