"""The search for the hyperparameters' mode: first on a sample of the rows, then on all of them."""

from dataclasses import dataclass, replace

import numpy as np

from foretell.arrays import Floats
from foretell.inference.batches import join, take
from foretell.inference.hyper.search import Peak, climb
from foretell.inference.hyper.space import Space
from foretell.inference.normal.grouped import GroupedProblem
from foretell.inference.normal.problem import Problem
from foretell.inference.normal.solver import Solved, solve
from foretell.inference.normal.state import Lead, State
from foretell.inference.rows import HeldRows

# From this cost of a step, the search saves on points; and from this size, on the dense vector's covariance.
DEAR, _LARGE = 30_000, 300
# A hierarchy's sample has at least this many rows and groups.
_SAMPLE_ROWS, _SAMPLE_GROUPS = 40_000, 1500


@dataclass(frozen=True)
class Start:
    """A point with its rough uncertainty, and the coefficients and effects near it.

    `stencil` holds the last points of the search that led here, with their solutions.
    """

    peak: Peak
    state: State
    stencil: tuple[Floats, Solved] | None = None


class Surface:
    """The hyperparameters' log posterior density. Each call starts from the best state of the one before."""

    def __init__(self, problem: Problem, space: Space, state: State, variational: bool) -> None:
        self.problem, self.space, self.state, self.variational = problem, space, state, variational
        self.last: tuple[Floats, Solved] | None = None
        self._point: Floats | None = None

    def __call__(self, points: Floats) -> Floats:
        spread = self.problem.cost > DEAR and self.problem.layout.size < _LARGE
        solved = self._solved(points, spread)
        values = np.nan_to_num(solved.evidence + self.space.log_prior(points), nan=-np.inf, neginf=-np.inf)
        if np.isfinite(values[best := int(np.argmax(values))]):
            self.state, self._point = take(solved.state, slice(best, best + 1)), points[best]
        self.last = (points, solved) if spread else None
        return values

    def _solved(self, points: Floats, spread: bool) -> Solved:
        if spread and self.variational and self._point is None and len(points) > 1:
            # One node from afar, and then the others from that one.
            first = self._solved(points[:1], spread)
            self.state, self._point = first.state, points[0]
            return join([first, self._solved(points[1:], spread)])
        is_near = self._point is not None and np.abs(points - self._point).max() < 0.1
        return solve(self.problem, self.space.at(points), self.state, self.variational, spread, is_near)


def is_biased(problem: Problem, variational: bool) -> bool:
    """With many small groups, Laplace's rule misplaces the variances by more than weights could mend."""
    return variational and isinstance(problem, GroupedProblem) and not problem.is_normal


def search(problem: Problem, space: Space, start: Start, variational: bool) -> Start:
    """Climb to the mode under the variational rule or Laplace's."""
    if not space.axes:
        return start
    surface = Surface(problem, space, start.state, variational)
    # A sample depends on how the rows were split, so the search must go on until no trace of its start is left.
    aim = 1e-3 if not problem.layout.levels and problem.rows.is_sampled else 0.15
    peak = climb(surface, start.peak.point, start.peak.steps, is_dear=problem.cost > DEAR, aim=aim)
    return Start(peak, surface.state, surface.last)


def from_sample(problem: Problem, space: Space, start: Start, variational: bool) -> Start | None:
    """Fit a sample, if the rows are many, which leaves them only the last few passes."""
    if isinstance(problem, GroupedProblem):
        return _from_some_groups(problem, space, start, variational)
    if not problem.rows.is_sampled:
        return None
    small = replace(problem, rows=HeldRows(problem.rows.sample))
    start = highest(small, space, search(small, space, start, variational=False))
    return Start(start.peak, solve(small, space.at(start.peak.point[None]), start.state, False, spread=False).state)


def _from_some_groups(problem: GroupedProblem, space: Space, start: Start, variational: bool) -> Start | None:
    levels, lead = problem.layout.levels, start.state.lead
    stride = min(problem.rows.count // _SAMPLE_ROWS, levels[0] // _SAMPLE_GROUPS)
    if len(levels) > 1 or stride < 4 or not space.axes or lead is None:
        return None
    block = problem.block.take(problem.block.codes[0] % stride == 0)
    layout, rows = (
        replace(problem.layout, levels=(-(-levels[0] // stride),)),
        replace(block, codes=(block.codes[0] // stride,)),
    )
    small = replace(problem, layout=layout, rows=HeldRows(rows))
    state = replace(start.state, lead=Lead(lead.mean[:, ::stride], lead.root[:, ::stride]))
    found = search(small, space, Start(replace(start.peak, covariance=start.peak.covariance * stride), state), False)
    found = search(small, space, found, variational=True) if is_biased(problem, variational) else found
    return Start(replace(found.peak, covariance=found.peak.covariance / stride), State(found.state.mean, None, lead))


def highest(problem: Problem, space: Space, found: Start) -> Start:
    """Follow the family's path towards any other mode, and search from there if it is higher."""
    hyper = space.at(found.peak.point[None])
    path = problem.family.other_starts({name: value.item() for name, value in hyper.own.items()})
    if not path:
        return found
    surface = Surface(problem, space, found.state, variational=False)
    top, best, last = surface(hyper.points)[0], None, -np.inf
    for values in path:
        point = space.replaced(found.peak.point, values)
        if (height := surface(point[None])[0]) > top:
            top, best = height, Start(replace(found.peak, point=point), surface.state)
        if height < min(last, top - 15):
            break
        last = height
    return found if best is None else search(problem, space, best, variational=False)
