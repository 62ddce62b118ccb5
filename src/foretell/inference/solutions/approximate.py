"""The fit of any other regression: one approximation for each `by` group."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from foretell.arrays import Bools, Ints
from foretell.codes import split_by
from foretell.distributions.regression.compound import Compound
from foretell.errors import InputError
from foretell.families.base import Limits
from foretell.formula.block import Block
from foretell.inference.batches import join, take
from foretell.inference.defaults import priors_in_force
from foretell.inference.diagnostics import Diagnostics
from foretell.inference.known import from_priors, space_of
from foretell.inference.leaving import leave_each
from foretell.inference.moments import Survey, survey
from foretell.inference.normal.grouped import GroupedProblem
from foretell.inference.normal.problem import Problem
from foretell.inference.posterior import Posterior
from foretell.inference.predictions.stacks import Stack
from foretell.inference.routes.choice import Approximation, approximate
from foretell.inference.routes.stacked import can_stack, fit_stacked
from foretell.inference.routes.start import starting_point
from foretell.inference.rows import HeldRows, Rows, no_rows, training_rows
from foretell.inference.setup import Setup
from foretell.inference.solutions.fitted import Counts, Fitted, LeftOut, extended, without_by
from foretell.inference.tilting import tilted
from foretell.priors.coefficients import Priors
from foretell.tables.source import Source
from foretell.tables.stacking import concat_sources
from foretell.threads import one_blas_thread

# The dense vector's greatest length, and the most pairs of one of its entries and a lead effect.
_MOST_DENSE, _MOST_PAIRS = 6000, 200_000_000
# For these lengths BLAS would start threads for its factorisations, and lose by them.
_MIDDLING = range(64, 2000)


@dataclass(frozen=True, eq=False)
class Approximate(Fitted):
    """`fits` has one entry for each `by` group."""

    fits: tuple[Approximation, ...]

    @staticmethod
    def fit(setup: Setup, rows: Rows, earlier: Approximate | None = None) -> tuple[Approximate, Counts]:
        """Fit each group. Those that an `earlier` fit has keep its priors, and start from it."""
        _refuse_too_large(setup)
        if earlier is None and setup.method != "sketch":
            _refuse_single_rows(setup, rows)
        found = survey(setup.family, rows, np.zeros((setup.groups, setup.layout.columns)))
        if earlier is not None and len(earlier.fits) == setup.groups:
            priors = earlier.priors
        elif found is None:
            raise no_rows(setup)
        else:
            priors = priors_in_force(setup, found)
            priors = priors if earlier is None else extended(earlier.priors, priors, len(earlier.fits))
        fits = {} if found is None else _fit_groups(setup, rows, priors, found, () if earlier is None else earlier.fits)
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
            fit, problem = self.fits[group], _problem(self.setup, rows, take(self.priors, slice(group, group + 1)))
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


def _fit_groups(
    setup: Setup, rows: Rows, priors: Priors, found: Survey, earlier: tuple[Approximation, ...]
) -> dict[int, Approximation]:
    """Fit each group that has rows: many small ones together, and the others one by one."""
    starts = dict(enumerate(fit.posterior for fit in earlier))
    if setup.design.by is None:
        return {0: _fit_group(setup, rows, priors, found, starts.get(0))}
    is_stacked = setup.method in {"auto", "refit"} and can_stack(setup, priors)
    fits = fit_stacked(setup, rows.whole, priors, found) if is_stacked else {}
    for group, own in split_by(rows.whole.groups):
        if group not in fits:
            part, held = slice(group, group + 1), HeldRows(without_by(rows.whole, own))
            alone = replace(found, moments=take(found.moments, part), sums=found.sums[part])
            fits[group] = _fit_group(setup, held, take(priors, part), alone, starts.get(group))
    return fits


def _refuse_too_large(setup: Setup) -> None:
    layout = setup.layout
    if layout.lead is None:
        return
    lead = setup.design.factors[layout.lead].name
    if layout.size > _MOST_DENSE or layout.size * layout.levels[layout.lead] * layout.widths[layout.lead] > _MOST_PAIRS:
        raise InputError(
            f"besides those of {lead!r}, the model has {layout.size:,} coefficients and effects; the limits are "
            f"{_MOST_DENSE:,}, and {_MOST_PAIRS:,} for the product of the two counts, so drop or coarsen a term"
        )


def _refuse_single_rows(setup: Setup, rows: Rows) -> None:
    """A normal effect for each row is just more noise, unless priors tell the two apart."""
    if "sigma" not in setup.family.own() or "sigma" in setup.stated:
        return
    for number, factor in enumerate(setup.design.factors):
        counts = np.bincount(rows.whole.codes[number], rows.whole.weights)
        if "Intercept" in factor.columns and counts.max(initial=0) == 1:
            raise InputError(
                f"every {factor.name!r} has a single row, so its sd cannot be told apart from the noise, sigma; "
                "drop that grouping term, or state a prior for sigma"
            )


def _problem(setup: Setup, rows: Rows, priors: Priors) -> Problem:
    if setup.layout.lead is None:
        return Problem(setup.family, setup.layout, rows, take(priors.coefficients, 0))
    return GroupedProblem(
        setup.family, setup.layout, HeldRows(_padded(setup, rows.whole)), take(priors.coefficients, 0)
    )


def _padded(setup: Setup, block: Block) -> Block:
    """Add a row of weight zero for each lead group that has none here, as happens within a `by` group."""
    lead = setup.layout.lead
    assert lead is not None
    absent = np.flatnonzero(np.bincount(block.codes[lead], minlength=setup.layout.levels[lead]) == 0)
    if not len(absent):
        return block
    extra = replace(block.take(np.zeros(len(absent), dtype=np.intp)), weights=np.zeros(len(absent)))
    extra.codes[lead][:] = absent
    return join([replace(block, weights=block.repeats), extra])


def _limits(setup: Setup, rows: Rows, found: Survey) -> Limits:
    """The family's bounds on its own parameters, for these rows."""
    if not setup.family.own():
        return {}
    least, y = found.resolution(), rows.sample.outcomes
    if setup.layout.levels:
        # Eliminating the effects subtracts precisions of rows / noise² to leave those of groups / sd².
        unexplained = found.moments.triangle[2][0]
        least = max(least, 1e-6 * float(np.sqrt(unexplained / min(setup.layout.levels))))
    rounding = next((10.0**-digits for digits in range(7) if (np.round(y, digits) == y).all()), 0.0)
    return setup.family.limits(least, rounding)


def _fit_group(setup: Setup, rows: Rows, priors: Priors, found: Survey, earlier: Posterior | None) -> Approximation:
    problem, space = _problem(setup, rows, priors), space_of(setup, priors, _limits(setup, rows, found))
    start = starting_point(setup, problem, space, found, earlier)
    with one_blas_thread() if setup.layout.size in _MIDDLING else nullcontext():
        return approximate(problem, space, start, found, setup.method)
