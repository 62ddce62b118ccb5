"""One damped loop that finds the Laplace or the variational approximation, at many nodes at once."""

from dataclasses import dataclass, replace

import numpy as np

from foretell.arrays import Bools, Floats
from foretell.inference.batches import combine, join, put, take
from foretell.inference.hyper.space import Hyper
from foretell.inference.linalg import inverse_root
from foretell.inference.normal.problem import Advance, Problem
from foretell.inference.normal.sites import LAPLACE, Rule
from foretell.inference.normal.state import Lead, State
from foretell.threads import parallel_map, slices

# In nats: the last step is then about a hundredth of a posterior sd, and it is still taken.
_TOLERANCE = 1e-4
_MOST_STEPS = 200
# Nodes are solved together while their arrays hold no more than this.
_CELLS = 2_000_000


@dataclass(frozen=True, slots=True)
class Solved:
    """At each node: the approximation, its log marginal likelihood, and whether the loop converged."""

    state: State
    evidence: Floats
    converged: Bools


def solve(problem: Problem, hyper: Hyper, start: State, variational: bool, spread: bool = True) -> Solved:
    """Approximate the posterior at each node of `hyper`, from `start`, which has one node.

    Without `spread`, Laplace's rule gives only the modes, which is all that a search needs.
    """
    variational = variational and not problem.is_normal

    def run(nodes: slice) -> Solved:
        part = take(hyper, nodes)
        state = take(modes(start), np.zeros(len(part), dtype=np.intp))
        best = _iterate(problem, part, state, LAPLACE, 0.05 if variational else _TOLERANCE)
        state = replace(best.proposal, root=inverse_root(best.factor)) if spread or variational else best.proposal
        if variational:
            rule = problem.variational_rule(part, state)
            if rule.outer and state.lead is not None:
                state = replace(state, lead=replace(state.lead, skew=np.zeros_like(state.lead.mean)))
            best = _iterate(
                problem, part, state, rule, _TOLERANCE / (1 if problem.layout.levels or len(hyper) > 1 else 1e4)
            )
            state = best.proposal
        return Solved(state if spread else modes(state), best.evidence, problem.is_normal | (best.gain < 0.05))

    grouped_rows = problem.rows.count if problem.layout.levels else 0
    solved = join(parallel_map(run, slices(len(hyper), _CELLS // (1 + grouped_rows * 2 + problem.layout.size**2))))
    evidence = solved.evidence + problem.constant(hyper)
    return replace(solved, evidence=np.where(np.isfinite(evidence), evidence, -np.inf))


def modes(state: State) -> State:
    """The state's centres alone."""
    return State(state.mean, None, state.lead and Lead(state.lead.mean, state.lead.root))


def _iterate(problem: Problem, hyper: Hyper, state: State, rule: Rule, tolerance: float) -> Advance:
    best = problem.advance(hyper, state, rule)
    if problem.is_normal:
        # One step is exact. It is repeated only if it was so long that rounding spoilt the evidence.
        tolerance = 1e7
    step = np.ones(len(hyper))
    for _ in range(_MOST_STEPS):
        active = np.flatnonzero((best.gain > tolerance) & (step > 1e-9))
        if not active.size:
            break
        everywhere = active.size == len(hyper)
        nodes, here, last = (hyper, state, best) if everywhere else take((hyper, state, best), active)
        trial = _towards(here, last.proposal if rule.inner else modes(last.proposal), step[active])
        found = problem.advance(nodes, trial, rule)
        # Quadrature and rounding blur the objective, so a small step that loses a little is taken on trust.
        rise = found.value - last.value
        blur = 1e-3 + 1e-14 * np.abs(last.value)
        kept = (rise > -blur) | ((found.gain < last.gain / 2) & (rise > -1.0))
        is_poor = (rise < last.gain * step[active] / 4) & (found.gain > last.gain / 2)
        step[active] = np.where(
            kept, np.where(is_poor, step[active] / 2, np.minimum(2 * step[active], 1)), step[active] / 4
        )
        step[active[(step[active] < 0.02) & (last.gain < 0.05)]] = 0.0
        if everywhere and kept.all():
            state, best = trial, found
        elif kept.any():
            state, best = put((state, best), active[kept], take((trial, found), kept))
    return best


def _towards(here: State, there: State, step: Floats) -> State:
    if (step == 1).all():
        return there

    def blend(start: Floats, end: Floats) -> Floats:
        share = step.reshape((-1,) + (1,) * (start.ndim - 1))
        return start + share * (end - start) if start.dtype.kind == "f" else start

    return combine(blend, here, there)
