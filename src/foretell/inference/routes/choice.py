"""Take the route asked for and check it, or for `auto` the cheapest one that is accurate."""

from dataclasses import dataclass

import numpy as np

from foretell.errors import InputError
from foretell.inference import chains
from foretell.inference.diagnostics import GOOD, Diagnostics
from foretell.inference.hyper.space import Space
from foretell.inference.moments import Survey
from foretell.inference.normal.problem import Problem
from foretell.inference.posterior import Posterior
from foretell.inference.routes.accuracy import Shape, distance, laplace_bound, variational_shape
from foretell.inference.routes.importance import draw_cost, reweight
from foretell.inference.routes.nuts import sample_posterior
from foretell.inference.routes.peaks import Start
from foretell.inference.routes.quadrature import Nodes, integrate

# `auto` moves on from a route whose estimated error is above this, or that leaves out this much skew.
_AIM, _SKEW = 0.003, 0.3
# Where moving on is dear, this error will do.
PASSABLE = 0.006
# Rows from which Laplace's rule may be enough, and the work per draw that `auto` accepts: gladly, and at most.
_MANY_ROWS, _CHEAP_DRAW, _DEAR_DRAW = 20_000, 20_000, 500_000
_MOST_DRAWN = 150


@dataclass(frozen=True, eq=False)
class Approximation:
    """The posterior, and if that is made of draws the `normal` one that they correct. `evidence` is as in `Nodes`."""

    posterior: Posterior
    diagnostics: Diagnostics
    evidence: float
    normal: Posterior | None = None


def approximate(problem: Problem, space: Space, start: Start, survey: Survey, method: str) -> Approximation:
    """Fit by `method`, or by one of two that are for the library's own use.

    A `"sketch"` is an unchecked variational fit on few nodes. A `"refit"` is `"auto"` without the sampler.
    """
    may_sample, method = method == "auto", "auto" if method == "refit" else method
    if method == "sketch":
        nodes = integrate(problem, space, start, variational=True, most=61)
        return _normal(method, nodes, nodes.error + nodes.unsettled)
    is_large = problem.rows.count >= _MANY_ROWS and not problem.layout.levels
    is_laplace = method == "laplace" or (method == "auto" and (is_large or problem.is_normal))
    nodes = integrate(problem, space, start, variational=not is_laplace)
    if is_laplace:
        error = nodes.error + nodes.unsettled + (0.0 if problem.is_normal else laplace_bound(nodes, survey))
        if error <= _AIM or (problem.is_normal and (error <= GOOD or method == "laplace")):
            return _normal("laplace", nodes, error)
        if method == "laplace":
            return _normal("laplace", nodes, _laplace_error(nodes, start, survey))
        nodes = nodes if problem.is_normal else nodes.resolved()
    shape = variational_shape(nodes, survey)
    if method == "auto":
        return _best(nodes, shape, may_sample)
    if method == "importance" and draw_cost(nodes) == np.inf:
        raise InputError("method 'importance' cannot weight this many group effects; use 'auto' or 'nuts'")
    return _normal(method, nodes, shape.error) if method == "variational" else _drawn(method, nodes, shape, True)


def _best(nodes: Nodes, shape: Shape, may_sample: bool) -> Approximation:
    best, problem = _normal("laplace" if nodes.problem.is_normal else "variational", nodes, shape.error), nodes.problem
    cost = draw_cost(nodes) if 0 < problem.layout.size <= _MOST_DRAWN and not problem.is_normal else np.inf
    is_wanted = shape.error - nodes.error > _AIM or shape.skew > _SKEW
    if (is_wanted and cost <= _CHEAP_DRAW) or (shape.error - nodes.error > PASSABLE and cost <= _DEAR_DRAW):
        drawn = _drawn("importance", nodes, shape)
        if drawn.diagnostics.error < max(shape.error, PASSABLE):
            best = drawn
    if may_sample and not best.diagnostics.error <= GOOD and problem.cost <= _CHEAP_DRAW / 4 and chains.is_available():
        best = min(best, _drawn("nuts", nodes, shape), key=lambda found: found.diagnostics.error)
    return best


def _laplace_error(nodes: Nodes, start: Start, survey: Survey) -> float:
    """Laplace's distance from the variational approximation, and that one's own error."""
    better = integrate(nodes.problem, nodes.space, start, variational=True)
    return (
        distance(nodes.posterior, better.posterior, nodes.problem.rows.sample) + variational_shape(better, survey).error
    )


def normal_detail(nodes: int) -> str:
    """A normal approximation in words."""
    return "a normal posterior" if nodes == 1 else f"a normal posterior at each of {nodes:,} weighted nodes"


def _normal(method: str, nodes: Nodes, error: float) -> Approximation:
    detail = normal_detail(len(nodes.posterior.weights))
    return Approximation(nodes.posterior, Diagnostics(method, _capped(error), detail), nodes.evidence)


def _drawn(method: str, nodes: Nodes, shape: Shape, is_asked_for: bool = False) -> Approximation:
    is_weighted = method == "importance"
    posterior, error, detail = (
        reweight(nodes, shape.share) if is_weighted else sample_posterior(nodes, shape.share, is_asked_for)
    )
    return Approximation(posterior, Diagnostics(method, _capped(error), detail), nodes.evidence, nodes.posterior)


def _capped(error: float) -> float:
    return float(error) if error < 1 else 1.0
