"""The Laplace and variational routes: a normal approximation at each node of the hyperparameters."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from foretell.arrays import Floats
from foretell.distributions.regression.averaging import log_sum
from foretell.inference.batches import combine, take
from foretell.inference.hyper.nodes import Rule, choose_rule
from foretell.inference.hyper.profile import NARROW, normal_profile, scanned
from foretell.inference.hyper.space import Hyper, Space
from foretell.inference.linalg import cholesky
from foretell.inference.normal.problem import Problem
from foretell.inference.normal.solver import Solved, solve
from foretell.inference.normal.state import State
from foretell.inference.posterior import Posterior, tabulate
from foretell.inference.routes.peaks import Start, Surface, from_sample, highest, is_biased, search
from foretell.inference.sampling import normalised, sample

# The nodes may cost this many Laplace steps' worth of likelihood evaluations, each.
_BUDGET = 3e6
# What a variational step with groups costs in Laplace steps, where a group has this many effects; else 4.
_STEPS_BY_WIDTH = {2: 60, 3: 200}
_LEAST_ERROR = 0.0005
# Below these shares of effective weight a profile has missed a bend, will not do, or is about the wrong peak.
_EVEN, _USABLE, _ASTRAY = 0.9, 0.6, 0.1


@dataclass(frozen=True)
class Nodes:
    """The solved nodes. `error` is the integration's own; `rule` is None where the nodes are a sample.

    `evidence` is the log marginal likelihood, less terms that depend only on the priors or only on the outcomes.
    """

    problem: Problem
    space: Space
    hyper: Hyper
    solved: Solved
    weights: Floats
    error: float
    evidence: float
    rule: Rule | None = None

    @cached_property
    def mode(self) -> tuple[Hyper, State]:
        """The heaviest node."""
        at = int(np.argmax(self.weights))
        return take((self.hyper, self.solved.state), slice(at, at + 1))

    @property
    def unsettled(self) -> float:
        """The error from nodes where the loop did not converge, or found nothing. Weighting draws removes it."""
        return float(0.2 * self.weights @ ~(self.solved.converged & np.isfinite(self.solved.evidence)))

    @property
    def evenness(self) -> float:
        """About the share of the rule's own effective weight that is left: 1 if its profile is exact."""
        assert self.rule is not None
        return float(np.exp(-2 * special.rel_entr(self.weights, self.rule.base).sum()))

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
        return Posterior(family, layout, weights, hyper, state, self.space.report(hyper), tables).trimmed()

    def resolved(self) -> Nodes:
        """The variational approximation at the same nodes."""
        solved = solve(
            self.problem, self.hyper, self.solved.state, variational=True, is_near=bool(self.solved.converged.all())
        )
        logs = np.where(self.weights > 0, np.log(self.weights) + solved.evidence - self.solved.evidence, -np.inf)
        return replace(self, solved=solved, weights=normalised(logs), evidence=self.evidence + float(log_sum(logs)))


def integrate(problem: Problem, space: Space, start: Start, variational: bool, most: float = np.inf) -> Nodes:
    """Find the hyperparameters' posterior, place about `most` nodes in it at the most, and solve each."""
    sampled = from_sample(problem, space, start, variational)
    start = sampled or start
    if not space.axes:
        hyper = space.at(np.zeros((1, 0)))
        solved = solve(problem, hyper, start.state, variational)
        return Nodes(problem, space, hyper, solved, np.ones(1), 0.0, solved.evidence.item())
    if sampled and is_biased(problem, variational):
        start = search(problem, space, start, variational=True)
        if narrow := _from_stencil(problem, space, start):
            return narrow
    start = search(problem, space, start, variational=False)
    start = start if sampled or most < np.inf else highest(problem, space, start)
    if not variational and (narrow := _from_stencil(problem, space, start)):
        return narrow
    for _ in range(3):
        nodes, is_found = _around(problem, space, start, variational, most)
        if nodes.evenness > _ASTRAY or most < np.inf or not is_found:
            break
        # Some node is far higher than the peak was, so that was not the only one.
        hyper, state = nodes.mode
        start = search(problem, space, Start(replace(start.peak, point=hyper.points[0]), state), variational=False)
    if is_found and nodes.evenness < _USABLE and min(_affordable(problem, variational), most) > 100:
        return _sampled(nodes, start.state, variational)
    error = _LEAST_ERROR + 0.003 * (1 / nodes.evenness - 1)
    return replace(nodes, error=max(min(error, 0.2), 0.0 if is_found else 0.02))


def _affordable(problem: Problem, variational: bool) -> float:
    """How many nodes the budget allows. A group's quadrature has more points the more effects it has."""
    if not is_biased(problem, variational):
        return _BUDGET / problem.cost
    return _BUDGET / problem.cost / _STEPS_BY_WIDTH.get(problem.layout.widths[problem.layout.lead or 0], 4)


def _from_stencil(problem: Problem, space: Space, start: Start) -> Nodes | None:
    """Where every axis is narrow, states are linear in the hyperparameters, and the search has found their slopes."""
    peak, size = start.peak, len(space.axes)
    if start.stencil is None or not peak.converged or np.diag(peak.covariance).max() > (NARROW / 4) ** 2:
        return None
    (points, solved), rule = start.stencil, choose_rule(normal_profile(peak), 0)
    hyper = space.at(rule.profile.place(rule.scores)[0])
    steps = (hyper.points - points[0]) / np.diag(points[1 : 1 + size] - points[0]) / 2
    shares = np.hstack([np.ones((len(hyper), 1)), steps, -steps])
    state = combine(lambda array: _mixed(shares, array), solved.state)
    blended = Solved(state, _mixed(shares, solved.evidence), np.full(len(hyper), solved.converged.all()))
    evidence = (
        blended.evidence[0]
        + space.log_prior(peak.point[None])[0]
        + np.linalg.slogdet(2 * np.pi * peak.covariance)[1] / 2
    )
    return Nodes(problem, space, hyper, blended, rule.base, _LEAST_ERROR, evidence, rule)


def _mixed(shares: Floats, array: np.ndarray) -> np.ndarray:
    return np.tensordot(shares, array[: shares.shape[1]], 1) if array.dtype.kind == "f" else array[: len(shares)]


def _around(problem: Problem, space: Space, rough: Start, variational: bool, most: float) -> tuple[Nodes, bool]:
    """The nodes about Laplace's peak, and whether the search converged. A bent posterior takes a second try."""
    start = rough
    if is_biased(problem, variational):
        # With tails too heavy for a mean each group's law has many modes, and no search settles.
        is_tame = np.all(problem.family.given(space.at(rough.peak.point[None]).own).has_mean())
        start = (
            search(problem, space, rough, True)
            if is_tame
            else replace(rough, peak=replace(rough.peak, converged=False))
        )
    affordable, surface = min(_affordable(problem, variational), most), Surface(problem, space, rough.state, False)
    tries = []
    for follow in (False, True):
        profile = scanned(surface, rough.peak, affordable < 100, follow).moved(rough.peak, start.peak)
        tries.append(_at_rule(problem, space, choose_rule(profile, affordable), start.state, variational))
        can_bend = len(space.axes) > 1 and affordable >= 3 and start.peak.converged
        if tries[0].evenness > (_EVEN if most == np.inf else _USABLE) or not can_bend:
            break
    return max(tries, key=lambda nodes: nodes.evenness), start.peak.converged


def _at_rule(problem: Problem, space: Space, rule: Rule, state: State, variational: bool) -> Nodes:
    points, log_stand_in = rule.profile.place(rule.scores)
    hyper = space.at(points)
    solved = solve(problem, hyper, state, variational)
    logs = np.nan_to_num(np.log(rule.base) + solved.evidence + space.log_prior(points) - log_stand_in, nan=-np.inf)
    return Nodes(problem, space, hyper, solved, normalised(logs), _LEAST_ERROR, float(log_sum(logs)), rule)


def _sampled(nodes: Nodes, state: State, variational: bool) -> Nodes:
    """Sample a posterior that no profile fits, such as that of two variances of which only the sum is known."""
    problem, space, points = nodes.problem, nodes.space, nodes.hyper.points
    blend = 0.9 * nodes.weights + 0.1 / len(points)
    centre = nodes.weights @ points
    root = cholesky((points - centre).T * blend @ (points - centre))
    last: list[tuple[Hyper, Solved]] = []

    def target(scores: Floats, _: Floats) -> Floats:
        hyper = space.at(centre + np.clip(scores @ root.T, -30, 30))
        last[:] = [(hyper, solve(problem, hyper, state, variational))]
        return last[0][1].evidence + space.log_prior(hyper.points)

    found = sample(target, len(centre), (127, 509) if problem.is_normal and problem.cost < 1000 else (127,), goal=0.03)
    hyper, solved = last[0]
    # A predictive cdf moves with a hyperparameter far less than that hyperparameter's own cdf does.
    error = found.error / 5
    return Nodes(problem, space, hyper, solved, found.weights, error, found.log_mass + np.log(np.diag(root)).sum())
