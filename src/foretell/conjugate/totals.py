"""Totals of a conjugate model's rows: closed forms within each model, then independent sums across models."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foretell.arrays import Floats, Ints
from foretell.codes import add_by_code, members
from foretell.conjugate.joint import FromModel
from foretell.conjugate.model import Theta
from foretell.distributions.base import Distribution
from foretell.distributions.closed import ClosedForm
from foretell.distributions.predictive import Predictive, require_distinct
from foretell.distributions.sums import independent_sum


class ModelRows(FromModel, Predictive):
    """New observations, each from the one model that `owner` names."""

    marginal: ClosedForm

    def _merged(self, codes: Ints, owner: Ints) -> ModelRows:
        """Return the sums of the rows with each code. The rows of one code have one model, given in `owner`."""
        raise NotImplementedError

    def _plug_in(self, at: Any) -> ClosedForm:
        raise NotImplementedError

    def _take(self, index: Ints) -> ModelRows:
        raise NotImplementedError

    def _column(self, name: str) -> NDArray[Any]:
        return self.owner if name == "model" else super()._column(name)

    def _total(self, codes: Ints, count: int) -> Predictive:
        models = int(self.owner.max()) + 1
        pairs, place = np.unique(codes * models + self.owner, return_inverse=True)
        terms = self._merged(place, pairs % models)
        return terms if pairs.size == count else Total(terms, pairs // models, np.arange(count))


class Total(FromModel, Predictive):
    """The `picked` ones among the sums of `terms` by `codes`. The terms of one sum have different models."""

    def __init__(self, terms: ModelRows, codes: Ints, picked: Ints, marginal: Distribution | None = None) -> None:
        self._terms, self._codes, self._picked = terms, codes, picked
        self._count = int(codes.max()) + 1
        self.model, self.marginal = terms.model, marginal or independent_sum(terms.marginal, codes, self._count)

    def _needed(self) -> tuple[Ints, Ints, Ints]:
        """Return the terms of the distinct picked sums, which of those each goes into, and each row's among them."""
        distinct, back = np.unique(self._picked, return_inverse=True)
        return *members(self._codes, distinct), back

    @property
    def owner(self) -> Ints:  # type: ignore[override]
        return self._terms.owner[self._needed()[0]]

    def _draws_given(self, theta: Theta, column: Ints, rng: np.random.Generator) -> Floats:
        chosen, place, back = self._needed()
        draws = self._terms._take(chosen)._draws_given(theta, column, rng)
        return add_by_code(draws, place, int(back.max(initial=-1)) + 1)[:, back]

    def _variance_parts(self) -> tuple[Floats, Floats]:
        parts = add_by_code(np.array(self._terms.variance_parts()), self._codes, self._count)
        return parts[0, self._picked], parts[1, self._picked]

    def _plug_in(self, at: Any) -> Distribution:
        return independent_sum(self._terms._plug_in(at), self._codes, self._count)._take(self._picked)

    def _cov(self) -> Floats:
        chosen, place, back = self._needed()
        terms, count = self._terms._take(chosen), int(back.max()) + 1
        cov = np.zeros((count, count))
        # Only terms of one model covary, so a model with one term adds just its variance.
        shared = np.bincount(terms.owner)[terms.owner] > 1
        cov[np.diag_indices(count)] = add_by_code(np.where(shared, 0.0, terms.var()), place, count)
        order = np.flatnonzero(shared)[np.argsort(terms.owner[shared], kind="stable")]
        for rows in np.split(order, np.flatnonzero(np.diff(terms.owner[order])) + 1):
            cov[np.ix_(place[rows], place[rows])] += terms._take(rows)._cov()
        return cov[np.ix_(back, back)]

    def _total(self, codes: Ints, count: int) -> Predictive:
        require_distinct(self._picked)
        chosen, place = members(self._codes, self._picked)
        return self._terms._take(chosen)._total(codes[place], count)

    def _take(self, index: Ints) -> Total:
        return Total(self._terms, self._codes, self._picked[index], self.marginal._take(index))
