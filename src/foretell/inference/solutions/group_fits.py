"""From rows and priors to an approximation for each `by` group."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from foretell.codes import split_by
from foretell.errors import InputError
from foretell.families.base import Limits
from foretell.formula.block import Block
from foretell.inference.batches import join, take
from foretell.inference.known import space_of
from foretell.inference.moments import Survey
from foretell.inference.normal.grouped import GroupedProblem
from foretell.inference.normal.problem import Problem
from foretell.inference.posterior import Posterior
from foretell.inference.routes.choice import Approximation, approximate
from foretell.inference.routes.stacked import can_stack, fit_stacked
from foretell.inference.routes.start import starting_point
from foretell.inference.rows import HeldRows, Rows
from foretell.inference.setup import Setup
from foretell.inference.solutions.fitted import without_by
from foretell.priors.coefficients import Priors
from foretell.threads import one_blas_thread

# The dense vector's greatest length, and the most pairs of one of its entries and a lead effect.
_MOST_DENSE, _MOST_PAIRS = 6000, 200_000_000
# For these lengths BLAS would start threads for its factorisations, and lose by them.
_MIDDLING = range(64, 2000)


def fit_groups(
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


def refuse_too_large(setup: Setup) -> None:
    """The effects outside the lead factor have a dense covariance, which must fit in memory."""
    layout = setup.layout
    if layout.lead is None:
        return
    lead = setup.design.factors[layout.lead].name
    if layout.size > _MOST_DENSE or layout.size * layout.levels[layout.lead] * layout.widths[layout.lead] > _MOST_PAIRS:
        raise InputError(
            f"besides those of {lead!r}, the model has {layout.size:,} coefficients and effects; the limits are "
            f"{_MOST_DENSE:,}, and {_MOST_PAIRS:,} for the product of the two counts, so drop or coarsen a term"
        )


def refuse_single_rows(setup: Setup, rows: Rows) -> None:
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


def problem_of(setup: Setup, rows: Rows, priors: Priors) -> Problem:
    """One group's rows and priors, for the solver."""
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
    problem, space = problem_of(setup, rows, priors), space_of(setup, priors, _limits(setup, rows, found))
    start = starting_point(setup, problem, space, found, earlier)
    with one_blas_thread() if setup.layout.size in _MIDDLING else nullcontext():
        return approximate(problem, space, start, found, setup.method)
