"""Many small `by` groups at once: each is one node of a single variational problem, with its rows padded."""

from dataclasses import dataclass, replace

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import members, split_by
from foretell.families import Family
from foretell.formula.block import Block
from foretell.inference.batches import take
from foretell.inference.diagnostics import Diagnostics
from foretell.inference.hyper.space import Hyper
from foretell.inference.linalg import diagonal
from foretell.inference.moments import Survey
from foretell.inference.normal.problem import Advance, Problem, Sums
from foretell.inference.normal.sites import Rule, averaged, inner_nodes
from foretell.inference.normal.solver import solve
from foretell.inference.normal.state import State
from foretell.inference.posterior import Posterior
from foretell.inference.routes.accuracy import bends, shape_error, share_of
from foretell.inference.routes.choice import PASSABLE, Approximation
from foretell.inference.rows import HeldRows
from foretell.inference.setup import Setup
from foretell.priors.coefficients import Priors
from foretell.threads import parallel_map, slices

# Stacking pays from this many groups, for those with at most this many entries in their design.
_MANY_GROUPS, _SMALL_DESIGN = 50, 10_000
_CELLS = 1 << 15


@dataclass(frozen=True)
class _Stack(Problem):
    """Arrays are `(groups, rows, …)`; a padding row has weight zero. A node's first coordinate is its group."""

    x: Floats
    y: Floats
    offset: Floats
    trials: Floats
    weights: Floats

    def moments(self, groups: Ints, state: State) -> tuple[Family, Floats, Floats | None]:
        x = self.x[groups]
        variance = None if state.root is None else ((x @ state.root) ** 2).sum(axis=2)
        return self.family.given({}, self.trials[groups]), np.matvec(x, state.mean) + self.offset[groups], variance

    def variational_rule(self, hyper: Hyper, state: State) -> Rule:
        variance = self.moments(hyper.points[:, 0].astype(np.intp), state)[2]
        assert variance is not None
        # A group much wider than most is too skewed to be kept anyway.
        return Rule(max(inner_nodes(float(np.sqrt(np.quantile(variance.max(axis=1), 0.75)))), 3))

    def advance(self, hyper: Hyper, state: State, rule: Rule) -> Advance:
        groups = hyper.points[:, 0].astype(np.intp)
        x, prior, (likelihood, eta, variance) = self.x[groups], take(self.prior, groups), self.moments(groups, state)
        sites = averaged(likelihood, self.y[groups], eta, variance, rule.inner)
        value, gradient, curvature = (site * self.weights[groups] for site in sites)
        rows = prior.rows / prior.scale[:, :, None]
        distance = prior.location / prior.scale - np.matvec(rows, state.mean)
        spread = 0.0 if state.root is None else ((rows @ state.root) ** 2).sum(axis=(1, 2))
        value = value.sum(axis=1) - ((distance**2).sum(axis=1) + spread) / 2
        gradient = np.vecmat(gradient, x) + np.vecmat(distance, rows)
        return self.dense_step(Sums(value, gradient, (x.mT * curvature[:, None]) @ x + rows.mT @ rows), state, rule)

    def errors(self, state: State) -> Floats:
        """Each group's error, from the skewness and kurtosis along each coefficient."""
        likelihood, eta, variance = self.moments(np.arange(len(self.x)), state)
        assert variance is not None
        third, fourth = bends(likelihood, self.y, eta, variance)
        response = self.x @ (state.covariance / np.sqrt(diagonal(state.covariance))[:, None, :])
        cubes = response * response * response
        skew, kurtosis = np.vecmat(third * self.weights, cubes), np.vecmat(fourth * self.weights, cubes * response)
        return shape_error(skew, kurtosis, share_of(likelihood, eta, variance)[:, None]).max(axis=1)


def can_stack(setup: Setup, priors: Priors) -> bool:
    """Whether the model has many groups and no hyperparameters."""
    is_plain = not setup.layout.levels and not setup.family.own() and not priors.coefficients.heavy.any()
    return is_plain and setup.groups >= _MANY_GROUPS and setup.layout.columns > 0


def fit_stacked(setup: Setup, block: Block, priors: Priors, survey: Survey) -> dict[int, Approximation]:
    """The variational fits of the small groups, where they are accurate. The other groups need a fit of their own."""
    assert block.by is not None
    sizes, p = np.bincount(block.by, minlength=setup.groups), setup.layout.columns
    small = np.flatnonzero((sizes > 0) & (sizes * p <= _SMALL_DESIGN))
    alike = [small[part] for _, part in split_by(np.ceil(2 * np.log2(sizes[small])).astype(np.intp))]
    runs = [groups[run] for groups in alike for run in slices(len(groups), _CELLS // int(sizes[groups].max()))]
    rows, _ = members(block.by, np.arange(setup.groups))
    firsts, constant = np.cumsum(sizes) - sizes, setup.coordinates.constant
    starts = np.outer(survey.level(setup.family), np.zeros(p) if constant is None else constant)

    def fit(groups: Ints) -> dict[int, Approximation]:
        places = np.arange(sizes[groups].max())
        padded = block.take(rows[firsts[groups, None] + np.minimum(places, sizes[groups, None] - 1)])
        ones = np.ones(padded.positions.shape)
        offset, trials, weights = (
            fill if part is None else part
            for part, fill in ((padded.offset, 0 * ones), (padded.trials, ones), (padded.weights, ones))
        )
        arrays = padded.x, padded.outcomes, offset, trials, weights * (places < sizes[groups, None])
        stack = _Stack(
            setup.family, setup.layout, HeldRows(padded.take(slice(1))), take(priors.coefficients, groups), *arrays
        )
        solved = solve(stack, Hyper(np.arange(len(groups), dtype=float)[:, None], {}, ()), State(starts[groups]), True)
        errors = np.where(solved.converged, stack.errors(solved.state), np.inf)
        shared = Posterior(
            setup.family_name, setup.layout, np.ones(1), Hyper(np.zeros((1, 0)), {}, ()), solved.state, {}, {}
        )
        return {
            int(groups[at]): Approximation(
                replace(shared, state=take(solved.state, slice(at, at + 1))),
                Diagnostics("variational", float(errors[at]), "a normal posterior"),
                float(solved.evidence[at]),
            )
            for at in np.flatnonzero(errors <= PASSABLE)
        }

    return {group: found for fits in parallel_map(fit, runs) for group, found in fits.items()}
