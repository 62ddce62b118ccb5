"""The Predictive of a regression's new rows."""

from functools import partial
from typing import Any

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import add_by_code, members, split_by
from foretell.distributions.base import Distribution
from foretell.distributions.regression.stitched import Stitched
from foretell.distributions.regression.totals import Summable
from foretell.formula.block import Block
from foretell.inference.batches import take
from foretell.inference.posterior import Posterior
from foretell.inference.predictions.covariance import mean_covariance
from foretell.inference.predictions.quantities import Quantity
from foretell.inference.predictions.sums import FEW_ROWS, Sums

# Up to this many rows, sums get more scenarios and their variance comes from the covariance matrix.
_MANY_ROWS = 2000
_SUMS_AT_ONCE = 64


class Observations(Quantity, Summable):
    """New outcomes for each of `targets`."""

    @property
    def discrete(self) -> bool:
        return self.solution.setup.family.discrete

    def _block_law(self, block: Block) -> Distribution:
        return self.solution.marginals(block)

    def _drawn(self, posterior: Posterior, nodes: Ints, block: Block, eta: Floats, rng: np.random.Generator) -> Floats:
        return posterior.family.given(take(posterior.hyper.own, nodes), block.trials).draw(eta, rng)

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        if self.solution.setup.groups == 1:
            return super()._rvs(size, rng)
        present, draws = np.flatnonzero(~self.targets.missing), np.full((size, len(self)), np.nan)
        block = self.targets.block(present)
        for rows, scenarios in self.solution.scenarios(block, size, rng):
            draws[:, present[rows]] = scenarios.map(block.take(rows), lambda law, eta, rng: law.draw(eta, rng))
        return draws

    def _support(self) -> tuple[Floats, Floats]:
        if self.solution.setup.design.trials is not None:
            return super()._support()
        blank = np.where(self.targets.missing, np.nan, 0.0) if self.targets.missing.any() else np.zeros(())
        low, high = self.solution.setup.family.link.bounds
        return low + blank, high + blank

    def _variance_parts(self) -> tuple[Floats, Floats]:
        return self.marginal.variance_parts()

    def _plug_in(self, at: Any) -> Observations:
        return Observations(self.solution.plugged_in(at), self.targets)

    def _column(self, name: str) -> np.ndarray:
        return self.targets.column(name)

    def _mean_cov(self) -> Floats:
        block, missing = self.targets.block(), self.targets.missing
        covariance = np.where(missing[:, None] | missing, np.nan, 0.0)
        for rows, posterior in self.solution.pieces(block, np.flatnonzero(~missing)):
            covariance[np.ix_(rows, rows)] = mean_covariance(posterior, block.take(rows))
        return covariance

    def _cov(self) -> Floats:
        covariance = self._mean_cov()
        np.fill_diagonal(covariance, self._var())
        return covariance

    def _sums(self, codes: Ints, wanted: Ints) -> Sums:
        rows, place = members(codes, wanted)
        return Sums(
            self.solution, self.targets.block(rows), place, len(wanted), 4093 if len(self) <= _MANY_ROWS else 1021
        )

    def _complete_sums(self, codes: Ints, count: int) -> list[Ints]:
        """The sums that lack no row, in runs of like size."""
        complete = np.flatnonzero(np.bincount(codes, self.targets.missing, count) == 0)
        alike = split_by((np.bincount(codes)[complete] > FEW_ROWS).astype(np.intp))
        return [run for _, sums in alike for run in np.array_split(complete[sums], -(-len(sums) // _SUMS_AT_ONCE))]

    def _sum_law(self, codes: Ints, count: int) -> Distribution:
        def law(wanted: Ints) -> Distribution:
            return self._sums(codes, wanted).law()

        runs = self._complete_sums(codes, count)
        return Stitched(count, self.discrete, [part for run in runs for part in Stitched.blocks(run, law, 1, len(run))])

    def _sum_spread(self, codes: Ints, count: int) -> Floats:
        spread = np.full(count, np.nan)
        for wanted in self._complete_sums(codes, count):
            sums = self._sums(codes, wanted)
            if sums.is_normal:
                spread[wanted] = sums.normal_law().variance_parts()[0]
            elif len(self) <= _MANY_ROWS and len(sums.block) <= 2 * FEW_ROWS:
                rows = self._take(members(codes, wanted)[0])
                covariance, add = rows._mean_cov(), partial(add_by_code, codes=sums.codes, count=sums.count)
                np.fill_diagonal(covariance, rows._variance_parts()[0])
                spread[wanted] = np.diag(add(add(covariance).T))
            else:
                spread[wanted] = sums.cumulants(1)[0].var(axis=0)
        return spread
