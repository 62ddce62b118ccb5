"""The law of sums of new observations that share their parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import add_by_code
from foretell.distributions.base import Distribution
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.compound import Compound
from foretell.distributions.regression.likelihood import Likelihood
from foretell.distributions.regression.links import IDENTITY
from foretell.distributions.regression.thinning import stratify, thin
from foretell.distributions.tabulated import Tabulated, quantile_table, tabulate_counts
from foretell.families import Family
from foretell.formula.block import Block
from foretell.inference.posterior import Posterior
from foretell.inference.predictions.covariance import eta_sums

if TYPE_CHECKING:
    from foretell.inference.solutions.base import Solution

# The noise of a sum of more rows than this is drawn from its cumulants, and not row by row.
FEW_ROWS = 256
# A law that is matched to a sum's mean and variance errs in its cdf by this much per unit of skewness that it misses.
_PER_SKEW, _MATCHED = 0.1, 0.004


@dataclass(frozen=True)
class Sums:
    """The rows of `block` with each of `count` codes, under `solution`."""

    solution: Solution
    block: Block
    codes: Ints
    count: int
    draws: int

    @cached_property
    def _posterior(self) -> Posterior:
        """That of the first row's `by` group."""
        return self.solution.posterior(int(self.block.groups[0]))

    def _added(self, function: Callable[[Family, Floats, np.random.Generator], Floats], width: int = 1) -> Floats:
        """Add up `function`'s `(draws, ..., rows)` by code, over even scenarios."""
        total = None
        for rows, scenarios in self.solution.scenarios(self.block, self.draws, None):
            present, codes = np.unique(self.codes[rows], return_inverse=True)

            def run(likelihood: Family, eta: Floats, rng: np.random.Generator, codes: Ints = codes) -> Floats:
                return add_by_code(function(likelihood, eta, rng), codes, int(codes.max()) + 1)

            part = scenarios.map(self.block.take(rows), run, width)
            total = np.zeros((*part.shape[:-1], self.count)) if total is None else total
            total[..., present] += part
        assert total is not None
        return total

    def cumulants(self, count: int) -> Floats:
        """The first `count` cumulants of each sum, given each scenario: `(count, draws, sums)`."""

        def of_rows(likelihood: Family, eta: Floats, _: np.random.Generator) -> Floats:
            parts = np.empty((len(eta), count, eta.shape[1]))
            parts[:, 0] = mean = likelihood.mean(eta)
            if count > 1:
                parts[:, 1] = variance = likelihood.noise(mean)
            if count > 2:
                parts[:, 2] = variance * likelihood.lean(mean)
            return parts

        return np.moveaxis(self._added(of_rows, count), 1, 0)

    @property
    def is_normal(self) -> bool:
        """Whether each sum is exactly normal at every node of one posterior."""
        family = self.solution.setup.family
        return family.normal and family.link is IDENTITY and np.ptp(self.block.groups) == 0

    def normal_law(self) -> Compound:
        """The exact law, where `is_normal`."""
        posterior = self._posterior
        mean, variance = eta_sums(posterior, self.block, self.codes, self.count)
        likelihood = posterior.hyper.likelihood(posterior.family, self.block)
        summed = likelihood.summed(mean, likelihood.noise(mean) * np.bincount(self.codes))
        assert summed is not None
        return posterior.thinned(Compound(summed[0], posterior.weights[:, None], Bell(mean, np.sqrt(variance))))

    def law(self) -> Distribution:
        """The law of each sum."""
        if self.is_normal:
            return self.normal_law()
        posterior = self._posterior
        likelihood = posterior.at(np.zeros(1, dtype=np.intp)).hyper.likelihood(posterior.family, self.block)
        if likelihood.summed(np.ones(1), np.ones(1)) is None:
            return self._simulated(likelihood)
        # Sums keep the form exactly unless the variance has a term in the squared mean.
        mean, variance, *third = self.cumulants(3 if np.any(likelihood.variance_terms()[2]) else 2)
        mean, variance = (
            np.clip(mean, -1e150 if likelihood.link is IDENTITY else 1e-300, 1e150),
            np.minimum(variance, 1e300),
        )
        summed = likelihood.summed(mean, variance)
        assert summed is not None
        if third:
            missed = np.abs(third[0] / variance - summed[0].lean(mean)) / np.sqrt(variance)
            if not np.fmin(_PER_SKEW * missed, 1.0).mean(axis=0).max() < _MATCHED:
                return self._simulated(likelihood)
        return _smoothed(*summed)

    def _simulated(self, likelihood: Family) -> Distribution:
        # Fewer scenarios are used where there are many sums or rows, and then fewer repeats too.
        repeats = 16 if self.draws < 4000 else 32
        if np.bincount(self.codes).max() <= FEW_ROWS:
            draws = self._added(lambda law, eta, rng: _repeated(law, eta, rng, repeats), repeats)
        else:
            mean, variance, third = (np.repeat(part[:, None], 64, axis=1) for part in self.cumulants(3))
            is_tame = np.all(likelihood.bounds()[1] < np.inf) | (np.abs(third) < variance**1.5)
            parts = (np.where(is_tame, part, 1.0) for part in (mean, variance, third))
            draws = likelihood.draw_sum(*parts, np.random.default_rng(0))  # type: ignore[call-arg,arg-type]
            if not is_tame.all():
                repeats = 2 ** int(np.clip(np.log2(3e7 / self.draws / len(self.block)), 0, 6))
                drawn = self._added(lambda law, eta, rng: _repeated(law, eta, rng, repeats), repeats)
                draws = np.where(is_tame, draws, np.tile(drawn, (1, 64 // repeats, 1)))
        draws = draws.reshape(-1, self.count)
        if not likelihood.discrete:
            return Tabulated(quantile_table(likelihood.link.eta(draws)), link=likelihood.link)
        low, high = (
            add_by_code(np.broadcast_to(end, len(self.block)), self.codes, self.count) for end in likelihood.bounds()
        )
        return tabulate_counts(np.clip(np.round(draws), low, high), low, high)


def _repeated(likelihood: Family, eta: Floats, rng: np.random.Generator, repeats: int) -> Floats:
    """Several outcomes for each η, as `(draws, repeats, rows)`."""
    return np.moveaxis(likelihood.draw(np.broadcast_to(eta, (repeats, *eta.shape)), rng), 0, 1)


def _smoothed(likelihood: Likelihood, eta: Floats) -> Compound:
    """Thin equally likely draws. Sorted by their noise, the draws of every sum fall in the same strata."""
    weights = np.full(len(eta), 1 / len(eta))
    ranks = []
    for parameter in vars(likelihood).values():
        order = np.argsort(parameter, axis=0)
        eta = np.take_along_axis(eta, order, axis=0)
        likelihood = likelihood.map(lambda array, order=order: np.take_along_axis(array, order, axis=0))  # type: ignore[misc]
        ranks.append(np.arange(1.0, len(eta) + 1))
    return thin(Compound(likelihood, weights[:, None], Bell(eta, np.zeros_like(eta))), stratify(ranks, weights), bins=7)
