"""Sums of a model's new rows. Their moments and draws come from the rows; only their law is worked out anew."""

from functools import cached_property
from typing import Any

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import add_by_code, members
from foretell.distributions.base import Distribution
from foretell.distributions.predictive import Predictive
from foretell.distributions.views import View
from foretell.threads import slices

_DRAWN_CELLS = 1 << 23


class Summable(Predictive):
    """Rows that can say what the law of their sums is."""

    def _sum_law(self, codes: Ints, count: int) -> Distribution:
        """The law of the sum of the rows with each code."""
        raise NotImplementedError

    def _sum_spread(self, codes: Ints, count: int) -> Floats:
        """The variance of each sum's conditional mean."""
        raise NotImplementedError

    def _take(self, index: Ints) -> Summable:
        raise NotImplementedError

    def _plug_in(self, at: Any) -> Summable:
        raise NotImplementedError

    def _total(self, codes: Ints, count: int) -> Predictive:
        return Total(self, codes, count, np.arange(count))


class Total(View, Predictive):
    """The sums at `picked`, of the `count` that `codes` make of `terms`."""

    def __init__(self, terms: Summable, codes: Ints, count: int, picked: Ints, law: Distribution | None = None) -> None:
        self.terms, self.codes, self.count, self.picked = terms, codes, count, picked
        self._law = terms._sum_law(codes, count) if law is None else law
        self.marginal = (
            self._law
            if law is None and len(picked) == count and (np.diff(picked) == 1).all()
            else self._law._take(picked)
        )

    @cached_property
    def _needed(self) -> tuple[Summable, Ints, int, Ints]:
        """The terms of the distinct picked sums, their codes, how many sums those are, and each picked one's code."""
        distinct, back = np.unique(self.picked, return_inverse=True)
        rows, codes = members(self.codes, distinct)
        return self.terms._take(rows), codes, len(distinct), back

    def _added(self, values: Floats) -> Floats:
        _, codes, count, back = self._needed
        return add_by_code(values, codes, count)[..., back]

    def _mean(self) -> Floats:
        return self._added(self._needed[0]._mean())

    def _var(self) -> Floats:
        return np.add(*self._variance_parts())

    def _variance_parts(self) -> tuple[Floats, Floats]:
        terms, codes, count, back = self._needed
        noise = self._added(terms._variance_parts()[1])
        return np.where(np.isnan(noise), np.nan, terms._sum_spread(codes, count)[back]), noise

    def _cov(self) -> Floats:
        return self._added(self._added(np.asarray(self._needed[0].cov())).T)

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        terms = self._needed[0]
        runs = slices(size, _DRAWN_CELLS // len(terms))
        return np.concatenate([self._added(terms._rvs(run.stop - run.start, rng)) for run in runs])

    def _plug_in(self, at: Any) -> Distribution:
        return Total(self.terms._plug_in(at), self.codes, self.count, self.picked)

    def _total(self, codes: Ints, count: int) -> Predictive:
        rows, place = members(self.codes, self.picked)
        return self.terms._take(rows)._total(codes[place], count)

    def _take(self, index: Ints) -> Total:
        return Total(self.terms, self.codes, self.count, self.picked[index], self._law)
