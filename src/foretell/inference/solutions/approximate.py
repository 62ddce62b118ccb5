"""The fit of any other regression: one approximation for each `by` group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from foretell.arrays import Bools, Ints
from foretell.codes import split_by
from foretell.distributions.regression.compound import Compound
from foretell.formula.block import Block
from foretell.inference.batches import take
from foretell.inference.defaults import priors_in_force
from foretell.inference.diagnostics import Diagnostics
from foretell.inference.known import from_priors
from foretell.inference.leaving import leave_each
from foretell.inference.moments import survey
from foretell.inference.posterior import Posterior
from foretell.inference.predictions.stacks import Stack
from foretell.inference.routes.choice import Approximation
from foretell.inference.rows import HeldRows, Rows, no_rows, training_rows
from foretell.inference.setup import Setup
from foretell.inference.solutions.fitted import Counts, Fitted, LeftOut, extended, without_by
from foretell.inference.solutions.group_fits import fit_groups, problem_of, refuse_single_rows, refuse_too_large
from foretell.inference.tilting import tilted
from foretell.priors.coefficients import Priors
from foretell.tables.source import Source
from foretell.tables.stacking import concat_sources


@dataclass(frozen=True, eq=False)
class Approximate(Fitted):
    """`fits` has one entry for each `by` group."""

    fits: tuple[Approximation, ...]

    @staticmethod
    def fit(setup: Setup, rows: Rows, earlier: Approximate | None = None) -> tuple[Approximate, Counts]:
        """Fit each group. Those that an `earlier` fit has keep its priors, and start from it."""
        refuse_too_large(setup)
        if earlier is None and setup.method != "sketch":
            refuse_single_rows(setup, rows)
        found = survey(setup.family, rows, np.zeros((setup.groups, setup.layout.columns)))
        if earlier is not None and len(earlier.fits) == setup.groups:
            priors = earlier.priors
        elif found is None:
            raise no_rows(setup)
        else:
            priors = priors_in_force(setup, found)
            priors = priors if earlier is None else extended(earlier.priors, priors, len(earlier.fits))
        fits = {} if found is None else fit_groups(setup, rows, priors, found, () if earlier is None else earlier.fits)
        for group in set(range(setup.groups)) - fits.keys():
            fits[group] = Approximation(from_priors(setup, priors, group), Diagnostics("exact", 0.0, "the prior"), 0.0)
        fitted = Approximate(setup, priors, tuple(fits[group] for group in range(setup.groups)))
        return fitted, Counts(0 if found is None else found.rows, rows.dropped)

    @property
    def diagnostics(self) -> Diagnostics:
        return worst(self.setup, [fit.diagnostics for fit in self.fits])

    @property
    def needs_old_rows(self) -> bool:
        return True

    @property
    def has_mean(self) -> bool:
        posteriors = (fit.posterior for fit in self.fits)
        return all(
            np.sum(each.weights[:, None] * each.family.given(each.hyper.own).has_mean()) > 0.5 for each in posteriors
        )

    @property
    def refit_cost(self) -> float:
        return 30.0 * (10 if self.setup.layout.levels else 1) * (1 + self.fits[0].posterior.hyper.points.shape[1]) ** 2

    def posterior(self, group: int) -> Posterior:
        return self.fits[group].posterior

    @cached_property
    def _stacked(self) -> tuple[Ints, Stack | None]:
        """Each group's place in a stack of all those that can be in one, or −1."""
        flags = np.array([Stack.takes(fit.posterior) for fit in self.fits]) & self._can_stack
        stack = Stack.of([self.posterior(group) for group in np.flatnonzero(flags).tolist()]) if flags.any() else None
        return np.where(flags, np.cumsum(flags) - 1, -1), stack

    def is_stacked(self, groups: Ints) -> Bools:
        return self._stacked[0][groups] >= 0

    def stack(self, groups: Ints) -> Stack:
        places, stack = self._stacked
        assert stack is not None
        return stack.at(places[groups])

    def _together(self, groups: Ints) -> Ints:
        return np.where(self.is_stacked(groups), np.argmax(self._stacked[0]), groups)

    def compound(self, block: Block) -> Compound:
        if self.setup.groups > 1 and self.is_stacked(block.groups[:1]):
            return self.stack(block.groups).compound(block)
        return super().compound(block)

    def updated(self, source: Source, earlier: Source | None) -> tuple[Self, Counts]:
        assert earlier is not None
        setup = replace(self.setup, design=self.setup.design.extended(source))
        added = training_rows(setup, source)
        if not (used := added.reduce(len) if added.count else 0):
            raise no_rows(setup)
        fitted, _ = Approximate.fit(setup, training_rows(setup, concat_sources([earlier, source])), self)
        return replace(self, setup=setup, priors=fitted.priors, fits=fitted.fits), Counts(used, added.dropped)

    def refitted(self, block: Block, quickly: bool = False) -> Self:
        # Rows of weight zero stay in a hierarchy, where they keep their groups' places.
        counted = block.repeats > 0
        kept = np.isin(block.groups, block.groups[counted]) if block.codes else counted
        setup = replace(self.setup, method="sketch" if quickly else "refit")
        return replace(self, fits=Approximate.fit(setup, HeldRows(block.take(kept)), self)[0].fits)

    def with_priors(self, priors: Priors, rows: Callable[[], Block], quickly: bool = False) -> Self:
        return replace(self, priors=priors).refitted(rows(), quickly)

    def tilted(self, priors: Priors) -> Self | None:
        fits = []
        for group, fit in enumerate(self.fits):
            pair = take((self.priors, priors), slice(group, group + 1))
            if (posterior := tilted(self.setup, fit.posterior, *pair)) is None:
                return None
            fits.append(replace(fit, posterior=posterior))
        return replace(self, fits=tuple(fits))

    def score_against(self, fewer: Self, row: Block) -> float:
        family = self.setup.family
        constant = 0.0 if family.own() else family.given({}, row.trials).constant(row.outcomes)
        return float(np.sum(self.fits[0].evidence - fewer.fits[0].evidence + constant))

    def only(self, group: int) -> Self:
        return type(self)(*self._one_group(group), (self.fits[group],))

    def left_out(self, block: Block) -> list[tuple[Ints, Callable[[], LeftOut]]]:
        runs = []
        for group, own in split_by(block.groups):
            rows = HeldRows(block if block.by is None else without_by(block, own))
            fit, problem = self.fits[group], problem_of(self.setup, rows, take(self.priors, slice(group, group + 1)))
            found = leave_each(problem, fit)
            runs += [(own[index[index < len(own)]], build) for index, build in found]
        return runs


def worst(setup: Setup, groups: list[Diagnostics]) -> Diagnostics:
    """The diagnostics of the least accurate group, which they name."""
    group = int(np.argmax([each.error for each in groups]))
    found, levels = groups[group], setup.design.by_levels
    if levels is None:
        return found
    return replace(found, detail=f"{found.detail}, for the worst group, {setup.design.by} = {levels[group]}")
