"""The probabilities and the future counts of a Dirichlet-multinomial's categories, alone or merged."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from foretell.arrays import Floats, Ints
from foretell.codes import add_by_code, members
from foretell.conjugate.joint import FromModel
from foretell.conjugate.model import Theta
from foretell.conjugate.rules import PROBABILITY
from foretell.conjugate.totals import ModelRows
from foretell.distributions.base import Conditional, Distribution
from foretell.distributions.beta import Beta
from foretell.distributions.beta_binomial import BetaBinomialLaw
from foretell.distributions.binomial import Binomial
from foretell.distributions.closed import ClosedForm
from foretell.distributions.predictive import require_distinct
from foretell.distributions.scaled_beta import ScaledBeta
from foretell.errors import InputError

if TYPE_CHECKING:
    from foretell.conjugate.dirichlet_multinomial import DirichletMultinomial


@dataclass(frozen=True)
class Categories:
    """The `picked` ones among disjoint sets of categories. `cells` lists the members, as places in the flat alpha.

    Each set has a model, its `owner`; the sum of its alphas, `inside`; and the sum of that model's others, `outside`.
    """

    model: DirichletMultinomial
    cells: Ints
    sets: Ints
    owner: Ints
    inside: Floats
    outside: Floats
    picked: Ints

    @classmethod
    def each(cls, model: DirichletMultinomial) -> Categories:
        """Return every category as a set of its own."""
        cells = np.arange(model.alpha.size)
        return cls.of(model, cells, cells, cells // model.alpha.shape[-1])

    @classmethod
    def of(cls, model: DirichletMultinomial, cells: Ints, sets: Ints, owner: Ints) -> Categories:
        """Return the sets that `sets` puts the `cells` into."""
        alpha = np.atleast_2d(model.alpha)
        inside, whole = add_by_code(alpha.ravel()[cells], sets, owner.size), np.bincount(sets) == alpha.shape[1]
        outside = np.where(whole, 0.0, np.maximum(alpha.sum(axis=1)[owner] - inside, alpha.min(axis=1)[owner]))
        return cls(model, cells, sets, owner, inside, outside, np.arange(owner.size))

    def take(self, index: Ints) -> Categories:
        """Return the sets at these places among the picked ones."""
        return replace(self, picked=self.picked[index])

    def shapes(self) -> tuple[Floats, Floats]:
        """Return the two shapes of each picked set's beta law."""
        return self.inside[self.picked], self.outside[self.picked]

    def beside(self, other: Categories, rows: Ints) -> tuple[Any, Floats, Floats]:
        """Return which rows share a model with the other's, and their shapes once the other's set is taken away."""
        mine, theirs = self.picked[rows], other.picked[rows]
        shared = self.owner[mine] == other.owner[theirs]
        rest = self.outside[mine] - shared * other.inside[theirs]
        return shared, self.inside[mine], np.where(rest > 1e-14 * (self.inside + self.outside)[mine], rest, 0.0)

    def gathered(self, values: Floats, column: Ints) -> Floats:
        """Add up `values`, of shape (size, models, categories), over each picked set. `column` finds its model."""
        chosen, place = members(self.sets, self.picked)
        return add_by_code(values[:, column[place], self.cells[chosen] % values.shape[-1]], place, self.picked.size)


class _OfCategories(FromModel):
    def __init__(self, categories: Categories) -> None:
        self.model, self.owner, self._categories = categories.model, categories.owner[categories.picked], categories


class CategoryShares(_OfCategories):
    """The probability of each category."""

    def __init__(self, categories: Categories) -> None:
        super().__init__(categories)
        self.marginal = Beta(*categories.shapes())

    def _take(self, index: Ints) -> CategoryShares:
        return CategoryShares(self._categories.take(index))

    def _draws_given(self, theta: Theta, column: Ints, rng: np.random.Generator) -> Floats:
        return self._categories.gathered(theta[0], column)

    def _given(self, other: Distribution) -> Conditional | None:
        if not isinstance(other, CategoryShares):
            return super()._given(other)

        def given(values: Floats, rows: Ints) -> Distribution:
            shared, a, b = self._categories.beside(other._categories, rows)
            return ScaledBeta(a, b, 1 - shared * values)

        return given


class CategoryCounts(_OfCategories, ModelRows):
    """How many of each model's next `trials` fall in each set of categories."""

    _noise_is_independent = False

    def __init__(self, categories: Categories, trials: Floats) -> None:
        super().__init__(categories)
        self._trials, self._sizes = trials, trials[self.owner]
        self.marginal = BetaBinomialLaw(self._sizes, *categories.shapes())

    def _take(self, index: Ints) -> CategoryCounts:
        return CategoryCounts(self._categories.take(index), self._trials)

    def _merged(self, codes: Ints, owner: Ints) -> CategoryCounts:
        old = self._categories
        require_distinct(old.picked)
        chosen, place = members(old.sets, old.picked)
        return CategoryCounts(Categories.of(old.model, old.cells[chosen], codes[place], owner), self._trials)

    def _column(self, name: str) -> NDArray[Any]:
        sets = self._categories
        if name != "category" or sets.cells.size > sets.owner.size:
            return super()._column(name)
        return sets.cells[members(sets.sets, sets.picked)[0]] % sets.model.alpha.shape[-1]

    def _draws_given(self, theta: Theta, column: Ints, rng: np.random.Generator) -> Floats:
        trials = np.zeros(theta[0].shape[1], dtype=np.int64)
        trials[column] = self._sizes
        return self._categories.gathered(rng.multinomial(trials, theta[0]).astype(np.float64), column)

    def _variance_parts(self) -> tuple[Floats, Floats]:
        a, b = self._categories.shapes()
        variance = Beta(a, b)._var()
        return self._sizes**2 * variance, self._sizes * variance * (a + b)

    def _cov(self) -> Floats:
        (a, b), picked = self._categories.shapes(), self._categories.picked
        size = a + b
        factor = self._sizes * (size + self._sizes) / (size + 1)
        between = -np.outer(factor * a / size, a / size) * (self.owner[:, None] == self.owner)
        return np.where(picked[:, None] == picked, self._var(), between)

    def _plug_in(self, at: Any) -> ClosedForm:
        if at is None:
            a, b = self._categories.shapes()
            return Binomial(self._sizes, a / (a + b))
        shares, shape = PROBABILITY.check(at, "at"), self._categories.model.alpha.shape
        if shares.shape not in {shape, shape[-1:]} or not np.allclose(shares.sum(axis=-1), 1):
            raise InputError(f"at must hold {shape[-1]} probabilities that add up to 1, one for each category")
        full = np.broadcast_to(shares, shape).reshape(1, -1, shape[-1])
        return Binomial(self._sizes, np.minimum(self._categories.gathered(full, self.owner)[0], 1.0))

    def _given(self, other: Distribution) -> Conditional | None:
        if not (isinstance(other, CategoryCounts) and other._trials is self._trials and self._disjoint_from(other)):
            return super()._given(other)

        def given(values: Floats, rows: Ints) -> Distribution:
            shared, a, b = self._categories.beside(other._categories, rows)
            return BetaBinomialLaw(self._sizes[rows] - shared * values, a, b)

        return given

    def _disjoint_from(self, other: CategoryCounts) -> bool:
        mine, theirs = self._categories, other._categories
        return mine.sets is theirs.sets or not np.isin(mine.cells, theirs.cells).any()
