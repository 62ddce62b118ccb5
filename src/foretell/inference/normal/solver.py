"""One damped loop that finds the Laplace or the variational approximation, at many nodes at once."""

from dataclasses import dataclass, replace

import numpy as np

from foretell.arrays import Bools, Floats
from foretell.inference.batches import combine, join, put, take
from foretell.inference.hyper.space import Hyper
from foretell.inference.linalg import covariance_root
from foretell.inference.normal.problem import Advance, Problem
from foretell.inference.normal.sites import LAPLACE, Rule
from foretell.inference.normal.state import Lead, State
from foretell.threads import parallel_map, slices

# In nats: the last step is then about a hundredth of a posterior sd, and it is still taken.
_TOLERANCE = 1e-4
_MOST_STEPS, _MANY_ROWS, _WIDE = 200, 100_000, 4
# From this cost of a step, the loop saves on passes.
_DEAR = 100_000
# Nodes are solved together while their arrays hold no more than this.
_CELLS = 2_000_000


@dataclass(frozen=True, slots=True)
class Solved:
    """At each node: the approximation, its log marginal likelihood, and whether the loop converged."""

    state: State
    evidence: Floats
    converged: Bools


def solve(
    problem: Problem, hyper: Hyper, start: State, variational: bool, spread: bool = True, is_near: bool = False
) -> Solved:
    """Approximate the posterior at each node of `hyper`, from `start`, which has one node or one for each.

    Without `spread` only the modes are returned, which is all that a search needs. The variational rule starts from
    Laplace's answer, unless `start` is its own answer at a point that `is_near`.
    """
    variational = variational and not problem.is_normal
    is_warm = variational and is_near and start.root is not None
    # A small model with a single node can afford more digits.
    tolerance = _TOLERANCE / (1e4 if not problem.layout.levels and len(hyper) == 1 and problem.cost < 2000 else 1)

    def run(nodes: slice) -> Solved:
        part = take(hyper, nodes)
        state = take(start if is_warm else modes(start), np.arange(nodes.start, nodes.stop) % len(start.mean))
        enough = 0.0
        if not is_warm:
            rough = 0.05 * (1 + sum(problem.layout.levels) / 20)
            best = _iterate(
                problem,
                part,
                state,
                LAPLACE,
                rough if variational else _TOLERANCE * max(sum(problem.layout.levels) / 100, 1),
            )
            state = (
                replace(best.proposal, root=covariance_root(best.precision)) if spread or variational else best.proposal
            )
        if variational:
            rule = problem.variational_rule(part, state)
            enough = max(tolerance, _last_gain(problem, part, state, is_warm))
            if state.lead is not None:
                state = replace(
                    state, lead=replace(state.lead, skew=np.zeros_like(state.lead.mean) if rule.outer else None)
                )
            if rule.inner >= _WIDE and state.root is not None and not (is_warm and state.lead):
                # Laplace's spread can be so wide that averages over it blow up, so the loop widens from within.
                state = replace(state, root=state.root / 3)
            best = _iterate(problem, part, state, rule, enough)
            state = best.proposal
        return Solved(
            state if spread else modes(state),
            best.evidence,
            problem.is_normal | (best.gain < max(_enough(problem), enough)),
        )

    grouped_rows = problem.rows.count if problem.layout.levels else 0
    together = _CELLS // (1 + grouped_rows * 2 + problem.layout.size**2)
    # Much of a grouped step is serial, so with enough rows it is the nodes that share the cores.
    together = min(together, -(-len(hyper) // 2)) if grouped_rows * len(hyper) > _DEAR else together
    solved = join(parallel_map(run, slices(len(hyper), together)))
    evidence = solved.evidence + problem.constant(hyper)
    return replace(solved, evidence=np.where(np.isfinite(evidence), evidence, -np.inf))


def _enough(problem: Problem) -> float:
    """The gain below which one step is all that is left. Very many rows make the log density all but quadratic."""
    return 0.05 * max(problem.rows.count / _MANY_ROWS, 1.0) ** 2


def _last_gain(problem: Problem, hyper: Hyper, state: State, is_warm: bool) -> float:
    """The gain from which one variational step will do, where passes are dear and Laplace's answer is the start.

    Each step then shrinks what is left to go by the variance of η.
    """
    if not is_warm or problem.cost < _DEAR or problem.layout.levels or problem.prior.heavy.any():
        return 0.0
    return min(_TOLERANCE / max(problem.widest(hyper, state, shared=False), 1e-9) ** 4, 1.0)


def modes(state: State) -> State:
    """The state's centres alone."""
    return State(state.mean, None, state.lead and Lead(state.lead.mean, state.lead.root))


def _iterate(problem: Problem, hyper: Hyper, state: State, rule: Rule, tolerance: float) -> Advance:
    best = problem.advance(hyper, state, rule)
    if problem.is_normal:
        # One step is exact. It is repeated only if it was so long that rounding spoilt the evidence.
        tolerance = 1e7
    step = np.ones(len(hyper))
    if problem.rows.count >= _MANY_ROWS and rule.outer:
        tolerance = _enough(problem)
    for _ in range(_MOST_STEPS // (5 if problem.layout.levels else 1)):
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
        if problem.cost >= _DEAR and not problem.layout.levels:
            # Newton's method squares its error, so two gains foretell the next and can save a pass over the rows.
            step[active[kept & (found.gain < _enough(problem)) & (found.gain**3 < 1e-6 * last.gain**2)]] = 0.0
        if everywhere and kept.all():
            state, best = trial, found
        elif kept.any():
            state, best = put((state, best), active[kept], take((trial, found), kept))
    if rule.inner and len(stuck := np.flatnonzero(~(best.gain < max(_enough(problem), 1.0)))):
        # What such a node proposes is wild; where it stands is at least the best that was seen.
        here, evidence = take((state, best.value), stuck)
        best = replace(best, proposal=put(best.proposal, stuck, here), evidence=put(best.evidence, stuck, evidence))
    return best


def _towards(here: State, there: State, step: Floats) -> State:
    if (step == 1).all():
        return there

    def blend(start: Floats, end: Floats) -> Floats:
        share = step.reshape((-1,) + (1,) * (start.ndim - 1))
        return start + share * (end - start) if start.dtype.kind == "f" else start

    return combine(blend, here, there)
