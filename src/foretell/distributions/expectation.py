"""E f(Z) for any law: a sum over the counts, or an integral over the normal score of Z."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtr

from foretell.arrays import Floats, Ints
from foretell.distributions.quadrature import Integrand, add_up, integrate
from foretell.distributions.row_function import RowFunction
from foretell.distributions.search import at_scores, rows_at
from foretell.distributions.special import LOG_ROOT_TAU
from foretell.threads import slices

if TYPE_CHECKING:
    from foretell.distributions.base import Distribution

# Normal scores. The further sets are used only where f is so large in a tail that the tail matters.
_STAGES = ([2.5, 5, 7.5], [2.5, 5, 7.5, 11, 15], [2.5, 5, 7.5, 11, 15, 22, 30, 37])
_TOLERANCE = 1e-9
_BLOCK = 4096


def expect(law: Distribution, f: Callable[[Any], Any]) -> Floats:
    """Return E f(Z) for each row."""
    typical = np.atleast_1d(law.median())
    return average(law, RowFunction(f, typical), np.arange(typical.size))


def average(law: Distribution, f: Integrand, rows: Ints) -> Floats:
    """Return E f(Z, problem) for each problem, where Z follows the row of `law` that `rows` gives it."""
    found = np.empty(rows.size)
    for part in slices(rows.size, _BLOCK):
        problems = np.arange(part.start, part.stop)
        for stage in _STAGES:
            if problems.size:
                scores = np.r_[-np.array(stage[::-1]), 0, stage][:, None]
                found[problems], unfinished = _stage(law, rows[problems], f, problems, scores)
                problems = problems[unfinished]
    return found


def _stage(laws: Distribution, rows: Ints, f: Integrand, problems: Ints, scores: Floats) -> tuple[Floats, Any]:
    """Return the averages between the outer `scores`, and which problems have more beyond them."""
    law, last = rows_at(laws, rows), scores[-1, 0] == _STAGES[-1][-1]
    if law.discrete:
        knots = np.broadcast_to(at_scores(law, scores[[0, len(scores) // 2, -1]]), (3, problems.size))
        total, size = add_up(lambda x, owner: _term(rows_at(law, owner), f, x, problems[owner]), knots, _TOLERANCE)
    else:
        knots = np.broadcast_to(scores, (len(scores), problems.size))
        total, size = integrate(lambda z, owner: _weighted(laws, rows[owner], f, z, problems[owner]), knots, _TOLERANCE)
    edges = scores[[0, -1, 1, -2] if last else [0, -1]]
    beyond = f(_values(law, edges, problems.size), problems) * ndtr(-np.abs(edges))
    matters = np.abs(beyond[:2]) >= _TOLERANCE / 100 * size
    if last:
        # A tail whose share has stopped falling has no finite sum.
        endless = matters & (np.abs(beyond[:2]) > 0.99 * np.abs(beyond[2:]))
        total = total + np.where(endless, beyond[:2] * np.inf, 0.0).sum(axis=0)
    return total, matters.any(axis=0) & np.isfinite(total)


def _values(law: Distribution, scores: Floats, count: int) -> Floats:
    x = at_scores(law, scores)
    low, high = law._support()
    if not law.discrete:
        # Rounding can put a quantile on the edge of the support, where f is often infinite.
        x = np.clip(x, np.nextafter(low, high), np.nextafter(high, low))
    return np.broadcast_to(x, (len(scores), count))


def _weighted(law: Distribution, rows: Ints, f: Integrand, scores: Floats, problems: Ints) -> Floats:
    # Problems that share a row mostly share panels too, which their middle nodes identify. Each is inverted once.
    _, first, copies = np.unique(rows + 1j * scores[len(scores) // 2], return_index=True, return_inverse=True)
    values = _values(rows_at(law, rows[first]), scores[:, first], first.size)[:, copies]
    return f(values, problems) * np.exp(-0.5 * scores**2 - LOG_ROOT_TAU)


def _term(law: Distribution, f: Integrand, x: Floats, problems: Ints) -> Floats:
    mass = law.pmf(x)
    return np.where(mass == 0, 0.0, mass * f(np.minimum(x, law._support()[1]), problems))
