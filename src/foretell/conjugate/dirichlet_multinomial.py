"""Counts in several categories, with a Dirichlet prior on their probabilities."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.conjugate.category_rows import Categories, CategoryCounts, CategoryShares
from foretell.conjugate.model import LOW_INFORMATION, ConjugateModel, Theta
from foretell.conjugate.rules import COUNT, POSITIVE, SHARE, warn_of_missing
from foretell.distributions.arguments import Values, checked_size, common_shape
from foretell.distributions.base import Distribution
from foretell.distributions.beta_binomial import BetaBinomialLaw
from foretell.distributions.binomial import Binomial
from foretell.distributions.predictive import Predictive
from foretell.errors import InputError

if TYPE_CHECKING:
    from foretell.scores.validation import Validation


@dataclass(frozen=True, eq=False, repr=False)
class DirichletMultinomial(ConjugateModel):
    """Multinomial counts whose probabilities are Dirichlet(alpha). Categories lie on the last axis.

    >>> votes = DirichletMultinomial([1, 1, 1]).update([12, 7, 3]).predict(trials=100)
    >>> votes.mean().round(), votes.total().var()
    (array([52., 32., 16.]), 0.0)
    """

    alpha: Values

    _rules: ClassVar = {"alpha": POSITIVE}
    _parameter_names = ("probability",)
    _own_axes = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.shape(self.alpha)[-1:] < (2,):
            raise InputError("alpha needs one value for each category, and at least two, such as [1, 1, 1]")

    @classmethod
    def from_mean(cls, mean: ArrayLike, sample_size: ArrayLike) -> Self:
        """Return the prior with these mean probabilities, worth `sample_size` trials."""
        shares, size = np.atleast_1d(SHARE.check(mean, "mean")), POSITIVE.check(sample_size, "sample_size")
        common_shape(mean=shares.shape[:-1], sample_size=size.shape)
        if not np.allclose(shares.sum(axis=-1), 1):
            raise InputError("the probabilities in mean must add up to 1; divide them by their sum")
        return cls(shares * size[..., None])

    @classmethod
    def low_information(cls, mean: ArrayLike) -> Self:
        """Return the prior with these mean probabilities, worth a thousandth of a trial."""
        return cls.from_mean(mean, LOW_INFORMATION)

    @classmethod
    def jeffreys(cls, categories: int) -> Self:
        """Return Jeffreys' prior for this many categories: every alpha is ½."""
        return cls(np.full(checked_size(categories, "categories", 2), 0.5))

    @property
    def sample_size(self) -> Values:
        """The number of trials that the model is worth: the sum of alpha."""
        return self.alpha.sum(axis=-1) if self._batch else float(self.alpha.sum())

    def update(self, counts: ArrayLike) -> Self:
        """Return the posterior after one count for each category. A 2-D array makes a batch, one model per row."""
        return type(self)(self.alpha + self._observed(counts))

    def update_separately(self, counts: ArrayLike) -> Self:
        """Return a batch with one posterior for each row of counts."""
        return type(self)(np.atleast_2d(self.alpha + self._observed(counts)))

    def predict(self, trials: ArrayLike = 1) -> Predictive:
        """Return one row for each category, model by model: how many of the next `trials` fall in it."""
        size = COUNT.check(trials, "trials")
        if size.shape not in {(), self._batch}:
            raise InputError(f"trials has shape {size.shape}; give one number, or one for each model of a batch")
        return CategoryCounts(Categories.each(self), np.broadcast_to(np.array(size), self._batch or (1,)))

    def _observed(self, counts: ArrayLike) -> Floats:
        values, categories = COUNT.check(counts, "counts", missing=True), self.alpha.shape[-1]
        if values.shape[-1:] != (categories,) or values.ndim > 2:
            raise InputError(f"counts has shape {values.shape}; give one count for each of the {categories} categories")
        common_shape(counts=values.shape, alpha=self.alpha.shape)
        missing = np.isnan(values).any(axis=-1, keepdims=True)
        warn_of_missing(missing, "left out")
        return np.where(missing, 0.0, values)

    def _parameter(self, part: int) -> Distribution:
        return CategoryShares(Categories.each(self))

    def _draw(self, size: int, rng: np.random.Generator) -> Theta:
        # Gamma(a) is Gamma(a + 1) × U ** (1 / a); on the log scale a tiny alpha cannot underflow to 0 / 0.
        shape = (size, *self.alpha.shape)
        logs = np.log(rng.standard_gamma(self.alpha + 1, shape)) - rng.standard_exponential(shape) / self.alpha
        weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
        return (weights / weights.sum(axis=-1, keepdims=True),)

    def _notes(self) -> dict[str, Values]:
        return {"mean": (self.alpha / self.alpha.sum(axis=-1, keepdims=True)).round(4), "sample size": self.sample_size}

    def _loo(self, counts: ArrayLike) -> Validation:
        """Leave out one trial at a time. Each category is a row, repeated as often as it was seen."""
        from foretell.scores.validation import Validation

        alpha, seen = np.broadcast_arrays(self.alpha, self._observed(counts))
        if not seen.any():
            raise InputError("there are no trials to leave out; pass at least one")
        others = alpha.sum(axis=-1, keepdims=True) + (seen.sum(axis=-1, keepdims=True) - 1)
        chance = np.where(seen > 0, (alpha + (seen - 1)) / others, np.nan).ravel()
        return Validation(np.ones(chance.size), np.log(chance), lambda: Binomial(1, chance), weights=seen.ravel())

    def _log_evidence(self, counts: ArrayLike) -> Floats:
        # Each category's count is beta-binomial, given those before it.
        alpha, seen = np.broadcast_arrays(self.alpha, self._observed(counts))
        trials, weight = (np.cumsum(values[..., ::-1], axis=-1)[..., ::-1] for values in (seen, alpha))
        return BetaBinomialLaw(trials[..., :-1], alpha[..., :-1], weight[..., 1:]).logpmf(seen[..., :-1]).sum(axis=-1)
