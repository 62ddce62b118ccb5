"""The importance route: weight draws from the variational approximation by the true posterior density.

The hyperparameters stay at their nodes, and the lead effects are integrated out, so only the dense vector is drawn.
"""

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.inference.batches import join, take
from foretell.inference.linalg import log_volume
from foretell.inference.normal.grouped import GroupedProblem
from foretell.inference.normal.state import State
from foretell.inference.posterior import Posterior
from foretell.inference.routes.accuracy import lead_error
from foretell.inference.routes.quadrature import Nodes
from foretell.inference.sampling import REPLICATES, described, sample
from foretell.threads import slices

_SIZES = (509, 2039, 8191)
# Evaluations of the likelihood that a larger sample may cost, and lead effects that its draws may hold.
_BUDGET, _MOST_EFFECTS = 2e8, 2e7


def draw_cost(nodes: Nodes) -> float:
    """The work of weighting one draw, in evaluations of the likelihood."""
    problem = nodes.problem
    if not isinstance(problem, GroupedProblem):
        return problem.rows.count * (1 + problem.layout.columns / 50)
    width = problem.layout.widths[problem.lead]
    if width > 3 or problem.layout.levels[problem.lead] * width**2 * REPLICATES * _SIZES[0] > _MOST_EFFECTS:
        return np.inf
    return 2 * problem.rows.count * (problem.outer_nodes(*nodes.mode) or 2) ** width


def reweight(nodes: Nodes, share: float) -> tuple[Posterior, float, str]:
    """Return the weighted draws, their error and the evidence for it. `share` is as in `Shape`."""
    problem, state = nodes.problem, nodes.solved.state
    assert state.root is not None
    bounds = np.cumsum(nodes.weights)[:-1]
    correction = problem.constant(nodes.hyper) + log_volume(state.root) - nodes.solved.evidence
    last: list[tuple[Ints, State]] = []

    def target(scores: Floats, spare: Floats) -> Floats:
        chosen = np.searchsorted(bounds, spare)
        runs = slices(len(chosen), 4_000_000 // problem.rows.count if problem.layout.levels else len(chosen))
        values, draws = join(
            [problem.log_joint(take(nodes.hyper, chosen[run]), state.at(chosen[run], scores[run])) for run in runs]
        )
        last[:] = [(chosen, draws)]
        return values + correction[chosen]

    effects = 1 if state.lead is None else state.lead.root[0].size
    most = min(_BUDGET / draw_cost(nodes), _MOST_EFFECTS / effects) / REPLICATES
    damping = min(max(share, 0.3) / 0.7, 1.0)
    found = sample(target, problem.layout.size, tuple(n for n in _SIZES if n <= max(most, _SIZES[0])), 0.004 / damping)
    chosen, draws = last[0]
    tables = nodes.tables(np.bincount(chosen, found.weights, len(nodes.weights)), 2)
    posterior = nodes.assembled(found.weights, take(nodes.hyper, chosen), draws, tables)
    error = found.error * (damping if found.effective_size > 100 else 1.0)
    return posterior, error + nodes.error + lead_error(nodes), described(found)
