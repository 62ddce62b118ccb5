"""The variational route for many small `by` groups at once, where the family has at most one parameter of its own."""

from dataclasses import dataclass

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import members, split_by
from foretell.distributions.regression.averaging import log_sum
from foretell.distributions.tabulated import grid_table
from foretell.formula.block import Block
from foretell.inference.batches import take
from foretell.inference.diagnostics import Diagnostics
from foretell.inference.hyper.line import Span
from foretell.inference.hyper.space import Axis, Hyper
from foretell.inference.linalg import diagonal
from foretell.inference.moments import Survey
from foretell.inference.normal.sites import LAPLACE
from foretell.inference.normal.solver import solve
from foretell.inference.normal.stack import StackedProblem, nodes_of
from foretell.inference.normal.state import State
from foretell.inference.posterior import Posterior
from foretell.inference.routes.accuracy import bends, shape_error, share_of
from foretell.inference.routes.choice import PASSABLE, Approximation, normal_detail
from foretell.inference.rows import HeldRows
from foretell.inference.setup import Setup
from foretell.priors.coefficients import Law, Priors
from foretell.threads import parallel_map, slices

# Stacking pays from this many groups, for those with at most this many entries in their design.
_MANY_GROUPS, _SMALL_DESIGN = 50, 10_000
_CELLS = 1 << 15
# An own parameter's nodes reach this many nats below its peak, which is sought this far from a rough value.
_NODES, _DEPTH, _REACH = 13, 9.0, 12.0
_TABLE_POINTS = 120


def can_stack(setup: Setup, priors: Priors) -> bool:
    """Whether the model has many groups, normal priors, and no more than one hyperparameter."""
    is_plain = not setup.layout.levels and not priors.coefficients.heavy.any() and not setup.family.normal
    is_simple = len(priors.hyper) < 2 and all(law.law != "fixed" for law in priors.hyper.values())
    return is_plain and is_simple and setup.groups >= _MANY_GROUPS and setup.layout.columns > 0


def fit_stacked(setup: Setup, block: Block, priors: Priors, survey: Survey) -> dict[int, Approximation]:
    """The variational fits of the small groups, where they are accurate. The other groups need a fit of their own."""
    assert block.by is not None
    sizes, p = np.bincount(block.by, minlength=setup.groups), setup.layout.columns
    small = np.flatnonzero((sizes > 0) & (sizes * p <= _SMALL_DESIGN))
    alike = [small[part] for _, part in split_by(np.ceil(2 * np.log2(sizes[small])).astype(np.intp))]
    cells = _CELLS // (4 if priors.hyper else 1)
    runs = [groups[run] for groups in alike for run in slices(len(groups), cells // int(sizes[groups].max()))]
    rows, _ = members(block.by, np.arange(setup.groups))
    firsts, constant = np.cumsum(sizes) - sizes, setup.coordinates.constant
    starts, spreads = (
        np.outer(survey.level(setup.family), np.zeros(p) if constant is None else constant),
        survey.working_sd(),
    )

    def fit(groups: Ints) -> dict[int, Approximation]:
        places, own = np.arange(sizes[groups].max()), take(priors, groups)
        padded = block.take(rows[firsts[groups, None] + np.minimum(places, sizes[groups, None] - 1)])
        problem, start = _problem(setup, padded, places < sizes[groups, None], own), State(starts[groups])
        line, start = _line(problem, own.hyper, start, spreads[groups]) if own.hyper else (None, start)
        return {int(groups[at]): found for at, found in _fits(problem, line, start).items()}

    return {group: found for fits in parallel_map(fit, runs) for group, found in fits.items()}


def _problem(setup: Setup, padded: Block, is_real: np.ndarray, priors: Priors) -> StackedProblem:
    offset = np.zeros(is_real.shape) if padded.offset is None else padded.offset
    trials = np.ones(is_real.shape) if padded.trials is None else padded.trials
    weights = is_real * (1.0 if padded.weights is None else padded.weights)
    arrays = padded.x, padded.outcomes, offset, trials, weights
    return StackedProblem(setup.family, setup.layout, HeldRows(padded.take(slice(1))), priors.coefficients, *arrays)


@dataclass(frozen=True)
class _Line:
    """The family's own parameter: its name, its prior, and where each group's posterior lies."""

    name: str
    axis: Axis
    span: Span

    def tables(self, logs: Floats) -> Floats:
        """Each group's quantiles, from the log weights of its nodes."""
        from scipy.interpolate import CubicSpline

        smooth = CubicSpline(np.linspace(0, 1, len(logs)), np.maximum(logs, logs.max(axis=0) - 5 * _DEPTH))
        weights = np.exp(smooth(np.linspace(0, 1, _TABLE_POINTS)) - logs.max(axis=0))
        return grid_table(np.log(self.axis.link.mean(self.span.grid(_TABLE_POINTS)[0])), weights / weights.sum(axis=0))


def _line(problem: StackedProblem, laws: dict[str, Law], start: State, spreads: Floats) -> tuple[_Line, State]:
    """Find the parameter's span by Laplace's rule, from coefficients that are fitted once: they hardly depend on it."""
    ((name, law),) = laws.items()
    axis, groups = Axis.positive(law.built()), np.arange(len(spreads))
    rough = axis.point(np.array([problem.family.start(spread)[name] for spread in spreads]))
    start = solve(problem, nodes_of(groups, {name: axis.link.mean(rough)}), start, False, spread=False).state

    def log_density(points: Floats) -> Floats:
        nodes = np.tile(groups, len(points))
        hyper = nodes_of(nodes, {name: axis.link.mean(points)})
        evidence = problem.advance(hyper, take(start, nodes), LAPLACE).evidence + problem.constant(hyper)
        return np.nan_to_num(evidence.reshape(points.shape) + axis.log_prior(points), nan=-np.inf)

    return _Line(name, axis, Span.found(log_density, (rough - _REACH, rough + _REACH), _NODES, 6, _DEPTH)), start


def _fits(problem: StackedProblem, line: _Line | None, start: State) -> dict[int, Approximation]:
    """Solve at each group's nodes, and keep the accurate groups. Arrays are `(nodes, groups)`."""
    groups = np.arange(len(start.mean))
    points, log_base, own = np.zeros((1, len(groups), 0)), np.zeros((1, len(groups))), {}
    if line is not None:
        places, spacing = line.span.grid(_NODES)
        spacing *= (places[-1] - places[0]) / np.trapezoid(spacing, axis=0)
        points, log_base = places[..., None], line.axis.log_prior(places) + np.log(spacing)
        own = {line.name: line.axis.link.mean(places)}
    nodes = np.arange(log_base.size).reshape(log_base.shape)
    hyper = nodes_of(nodes.ravel() % len(groups), own)
    solved = solve(problem, hyper, start, variational=True)
    logs = np.nan_to_num(solved.evidence[nodes] + log_base, nan=-np.inf)
    evidence = log_sum(logs)
    weights = np.exp(logs - evidence)
    errors = _shape_errors(problem, *take((hyper, solved.state), nodes[weights.argmax(axis=0), groups]))
    errors += 0.2 * (weights * ~solved.converged[nodes]).sum(axis=0) + (0.0 if line is None else _grid_errors(weights))
    tables = {} if line is None else {line.name: line.tables(np.where(errors <= PASSABLE, logs, 0.0))}

    def fit(at: int) -> Approximation:
        values = {name: value[:, at] for name, value in own.items()}
        found = Hyper(points[:, at], {name: value[:, None] for name, value in values.items()}, ())
        state, quantiles = take(solved.state, nodes[:, at]), {name: table[:, at] for name, table in tables.items()}
        posterior = Posterior(problem.family.name, problem.layout, weights[:, at], found, state, values, quantiles)
        diagnostics = Diagnostics("variational", float(errors[at]), normal_detail(len(nodes)))
        return Approximation(posterior.trimmed(), diagnostics, float(evidence[at]))

    return {at: fit(at) for at in np.flatnonzero(errors <= PASSABLE).tolist()}


def _shape_errors(problem: StackedProblem, hyper: Hyper, state: State) -> Floats:
    """Each group's error at its heaviest node, from the skewness and kurtosis along each coefficient."""
    likelihood, eta, variance = problem.moments(hyper, state)
    assert variance is not None
    third, fourth = bends(likelihood, problem.y, eta, variance)
    response = problem.x @ (state.covariance / np.sqrt(diagonal(state.covariance))[:, None, :])
    cubes = response * response * response
    skew, kurtosis = np.vecmat(third * problem.weights, cubes), np.vecmat(fourth * problem.weights, cubes * response)
    return shape_error(skew, kurtosis, share_of(likelihood, eta, variance)[:, None]).max(axis=1)


def _grid_errors(weights: Floats) -> Floats:
    """From weight at the ends, and from the gap between odd and even nodes, whose square bounds the error."""
    return weights[0] + weights[-1] + (weights[::2].sum(axis=0) - weights[1::2].sum(axis=0)) ** 2 / 10
