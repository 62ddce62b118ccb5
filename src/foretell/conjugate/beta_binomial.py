"""Successes among trials, with a beta prior on their probability."""

from dataclasses import dataclass
from typing import ClassVar, Self

from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.conjugate.elicit import beta_with_interval
from foretell.conjugate.exchangeable import Adder, Exchangeable
from foretell.conjugate.model import LOW_INFORMATION, Theta
from foretell.conjugate.rules import COUNT, POSITIVE, PROBABILITY, SHARE, checked_together
from foretell.distributions.arguments import Values, refuse
from foretell.distributions.beta import Beta
from foretell.distributions.beta_binomial import BetaBinomialLaw
from foretell.distributions.binomial import Binomial
from foretell.distributions.closed import ClosedForm
from foretell.distributions.predictive import Predictive


@dataclass(frozen=True, eq=False, repr=False)
class BetaBinomial(Exchangeable):
    """Binomial counts whose probability is Beta(alpha, beta).

    >>> posterior = BetaBinomial(1, 1).update(3, trials=30)
    >>> posterior
    BetaBinomial(alpha=4, beta=28; mean 0.125, sample size 32)
    >>> posterior.predict(trials=30).interval(0.95)
    (0.0, 9.0)
    """

    alpha: Values
    beta: Values

    _rules: ClassVar = {"alpha": POSITIVE, "beta": POSITIVE}
    _parameter_names = ("probability",)
    _theta_rules = (PROBABILITY,)

    @classmethod
    def from_mean(cls, mean: ArrayLike, sample_size: ArrayLike) -> Self:
        """Return the prior with this mean probability, worth `sample_size` trials."""
        share, size = checked_together(mean=(SHARE, mean), sample_size=(POSITIVE, sample_size))
        return cls(share * size, (1 - share) * size)

    @classmethod
    def low_information(cls, mean: ArrayLike) -> Self:
        """Return the prior with this mean probability, worth a thousandth of a trial."""
        return cls.from_mean(mean, LOW_INFORMATION)

    @classmethod
    def from_interval(cls, lower: ArrayLike, upper: ArrayLike, level: float = 0.95) -> Self:
        """Return the prior with this equal-tailed interval for the probability."""
        return cls(*beta_with_interval(lower, upper, level))

    @classmethod
    def jeffreys(cls) -> Self:
        """Return Jeffreys' prior, Beta(½, ½)."""
        return cls(0.5, 0.5)

    @property
    def sample_size(self) -> Values:
        """The number of trials that the model is worth: alpha + beta."""
        return self.alpha + self.beta

    def update(self, y: ArrayLike, trials: ArrayLike = 1) -> Self:
        """Return the posterior after `y` successes in `trials`. The last axis is pooled: a 2-D array is a batch."""
        return self._update(self._observed(y, trials))

    def update_separately(self, y: ArrayLike, trials: ArrayLike = 1) -> Self:
        """Return a batch with one posterior for each element."""
        return self._update(self._observed(y, trials), separately=True)

    def predict(self, trials: ArrayLike = 1, *, repeats: int | None = None) -> Predictive:
        """Return the law of the count, given its `trials`. `repeats` gives that many rows for each model."""
        return self._predict(repeats, "trials", COUNT.check(trials, "trials", missing=True))

    def predict_rows(self, index: ArrayLike, trials: ArrayLike = 1) -> Predictive:
        """Return one row for each model number in `index`. Rows of one model share its parameter."""
        return self._predict_rows(index, COUNT.check(trials, "trials", missing=True))

    def _observed(self, y: ArrayLike, trials: ArrayLike = 1) -> dict[str, Floats]:
        successes, tries = checked_together(y=(COUNT, y), trials=(COUNT, trials), missing=True)
        refuse(successes > tries, successes, "y", "that is more successes than trials, so fix it or pass trials")
        return {"y": successes, "trials": tries}

    def _absorb(self, add: Adder, *data: Floats) -> Self:
        y, trials = data
        return self._trusted(self.alpha + add(y), self.beta + add(trials - y))

    def _size(self, *data: Floats) -> Floats:
        return data[1]

    def _laws(self) -> tuple[ClosedForm, ...]:
        return (Beta(self.alpha, self.beta),)

    def _predictive(self, size: Floats) -> ClosedForm:
        return BetaBinomialLaw(size, self.alpha, self.beta)

    def _likelihood(self, theta: Theta, size: Floats) -> ClosedForm:
        return Binomial(size, theta[0])

    def _unit_variances(self) -> tuple[Floats, Floats]:
        variance = self._laws()[0]._var()
        return variance, variance * self.sample_size

    def _notes(self) -> dict[str, Values]:
        return {"mean": self.alpha / self.sample_size, "sample size": self.sample_size}
