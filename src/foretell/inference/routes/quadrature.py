"""The Laplace and variational routes: a normal approximation at each node of the hyperparameters."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foretell.arrays import Floats
from foretell.inference.batches import take
from foretell.inference.hyper.nodes import Rule, choose_rule
from foretell.inference.hyper.search import Peak, climb
from foretell.inference.hyper.space import Hyper, Space
from foretell.inference.normal.grouped import GroupedProblem
from foretell.inference.normal.problem import Problem
from foretell.inference.normal.solver import Solved, solve
from foretell.inference.normal.state import State
from foretell.inference.posterior import Posterior, tabulate
from foretell.inference.rows import HeldRows
from foretell.inference.sampling import normalised, sample

# The nodes may cost this many Laplace steps' worth of likelihood evaluations, each.
_BUDGET = 3e6
# Below this share of effective weight the stand-in has missed the posterior's shape.
_EVEN = 0.7


@dataclass(frozen=True)
class Start:
    """Where the search begins: a point, its rough uncertainty, and the coefficients and effects."""

    peak: Peak
    state: State


@dataclass(frozen=True)
class Nodes:
    """The solved nodes. `error` is the integration's own; `rule` is None where the nodes are a sample."""

    problem: Problem
    space: Space
    hyper: Hyper
    solved: Solved
    weights: Floats
    error: float
    rule: Rule | None = None

    @cached_property
    def mode(self) -> tuple[Hyper, State]:
        """The heaviest node."""
        at = int(np.argmax(self.weights))
        return take((self.hyper, self.solved.state), slice(at, at + 1))

    def tables(self, weights: Floats, degree: int) -> dict[str, Floats]:
        """The hyperparameters' quantiles, were the nodes to have these weights."""
        if self.rule is None:
            return tabulate(self.space.report(self.hyper), weights)
        points, shares = self.rule.cloud(weights, degree)
        return tabulate(self.space.report(self.space.at(points)), shares)

    @cached_property
    def posterior(self) -> Posterior:
        """The approximation as it stands."""
        return self.assembled(self.weights, self.hyper, self.solved.state, self.tables(self.weights, 4))

    def assembled(self, weights: Floats, hyper: Hyper, state: State, tables: dict[str, Floats]) -> Posterior:
        """A posterior for the same model, without the nodes that carry no weight."""
        family, layout = self.problem.family.name, self.problem.layout
        whole = Posterior(family, layout, weights, hyper, state, self.space.report(hyper), tables)
        return whole if weights.min() > 1e-10 else whole.at(np.flatnonzero(weights > 1e-10))

    def resolved(self) -> Nodes:
        """The variational approximation at the same nodes."""
        solved = solve(self.problem, self.hyper, self.mode[1], variational=True)
        weights = normalised(np.log(self.weights) + solved.evidence - self.solved.evidence)
        return replace(self, solved=solved, weights=weights, error=max(self.error, _unsettled(solved, weights)))


class _Surface:
    """The hyperparameters' log posterior density. Each call starts from the best state of the one before."""

    def __init__(self, problem: Problem, space: Space, state: State, variational: bool) -> None:
        self.problem, self.space, self.state, self.variational = problem, space, state, variational

    def __call__(self, points: Floats) -> Floats:
        solved = solve(self.problem, self.space.at(points), self.state, self.variational, spread=False)
        values = np.nan_to_num(solved.evidence + self.space.log_prior(points), nan=-np.inf, neginf=-np.inf)
        if np.isfinite(values[best := int(np.argmax(values))]):
            self.state = take(solved.state, slice(best, best + 1))
        return values


def _search(problem: Problem, space: Space, start: Start, variational: bool) -> Start:
    if not space.axes:
        return start
    surface = _Surface(problem, space, start.state, variational)
    peak = climb(surface, start.peak.point, start.peak.steps, is_dear=problem.cost > _BUDGET / 100)
    return Start(peak, surface.state)


def _from_sample(problem: Problem, space: Space, start: Start) -> Start:
    """Fit the sample first, which leaves the full rows only the last two or three passes."""
    small = replace(problem, rows=HeldRows(problem.rows.sample))
    start = _search(small, space, start, variational=False)
    solved = solve(small, space.at(start.peak.point[None]), start.state, variational=False, spread=False)
    return Start(start.peak, solved.state)


def integrate(problem: Problem, space: Space, start: Start, variational: bool, most: float = np.inf) -> Nodes:
    """Find the hyperparameters' posterior, place about `most` nodes in it at the most, and solve each."""
    if len(problem.rows.sample) < problem.rows.count / 2:
        start = _from_sample(problem, space, start)
    if not space.axes:
        hyper = space.at(np.zeros((1, 0)))
        solved = solve(problem, hyper, start.state, variational)
        return Nodes(problem, space, hyper, solved, np.ones(1), _unsettled(solved, np.ones(1)))
    start = _search(problem, space, start, variational=False)
    # With many small groups Laplace's rule misplaces the variances by more than weights could mend.
    is_biased = variational and isinstance(problem, GroupedProblem) and not problem.is_normal
    if is_biased:
        start = _search(problem, space, start, variational=True)
    affordable = min(_BUDGET / problem.cost / (4 if is_biased else 1), most)
    rule = choose_rule(_Surface(problem, space, start.state, is_biased), start.peak, affordable)
    points, log_stand_in = rule.profile.place(rule.scores)
    hyper = space.at(points)
    solved = solve(problem, hyper, start.state, variational)
    weights = normalised(np.log(rule.base) + solved.evidence + space.log_prior(points) - log_stand_in)
    evenness = 1 / np.sum(weights**2 / rule.base)
    if evenness < _EVEN and affordable > 100:
        return _sampled(problem, space, start.state, variational, points, weights)
    error = max(0.0005 + 0.003 * (1 / evenness - 1), _unsettled(solved, weights), 0.02 * (not start.peak.converged))
    return Nodes(problem, space, hyper, solved, weights, error, rule)


def _sampled(problem: Problem, space: Space, state: State, variational: bool, points: Floats, weights: Floats) -> Nodes:
    """Sample a posterior that is too curved for a product rule, such as two variances of which only the sum is known."""
    blend = (weights + 1 / len(weights)) / 2
    centre = weights @ points
    root = np.linalg.cholesky((points - centre).T * blend @ (points - centre))
    last: list[tuple[Hyper, Solved]] = []

    def target(scores: Floats, _: Floats) -> Floats:
        hyper = space.at(centre + np.clip(scores @ root.T, -30, 30))
        last[:] = [(hyper, solve(problem, hyper, state, variational))]
        return last[0][1].evidence + space.log_prior(hyper.points)

    found = sample(target, len(centre), (127, 509) if problem.cost < _BUDGET / 2000 else (127,), goal=0.02)
    hyper, solved = last[0]
    # A predictive cdf moves with a hyperparameter far less than that hyperparameter's own cdf does.
    return Nodes(problem, space, hyper, solved, found.weights, max(found.error / 4, _unsettled(solved, found.weights)))


def _unsettled(solved: Solved, weights: Floats) -> float:
    """The error from nodes where the loop did not converge, or found nothing at all."""
    return float(0.2 * weights @ ~(solved.converged & np.isfinite(solved.evidence)))
