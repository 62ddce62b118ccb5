"""E f(Z) for any law: a sum over the counts, or an integral over the normal score of Z."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtr

from foretell.arrays import Floats, Ints
from foretell.codes import evenly
from foretell.distributions.quadrature import Integrand, add_up, integrate, subdivided
from foretell.distributions.row_function import RowFunction
from foretell.distributions.search import at_scores, rows_at
from foretell.distributions.special import LOG_ROOT_TAU
from foretell.errors import InputError
from foretell.threads import slices

if TYPE_CHECKING:
    from foretell.distributions.base import Distribution

# Normal scores. The further sets are used only where f is so large in a tail that the tail matters.
_STAGES = ([2.5, 5, 7.5], [2.5, 5, 7.5, 11, 15], [2.5, 5, 7.5, 11, 15, 22, 30, 37])
_TOLERANCE = 1e-9
_BLOCK = 4096
# Counts are added one by one if they are few, or if f has more than a few jumps and they are not too many.
_FEW_TERMS, _FEW_JUMPS, _MOST_TERMS = 1 << 17, 16, 1 << 25
# A cautious estimate of the error, as a share of E |f|; the error itself is far smaller.
_MOST_DOUBT = 1e-3


def expect(law: Distribution, f: Callable[[Any], Any]) -> Floats:
    """Return E f(Z) for each row."""
    typical = np.atleast_1d(law.median())
    return law._expect(RowFunction(f, typical), np.arange(typical.size))


def careful_average(law: Distribution, f: Integrand, rows: Ints, most_pieces: int = 64) -> Floats:
    """Return `average` for an `f` that may be rough, starting from finer panels where the problems are few."""
    return average(law, f, rows, first_pieces(rows, most_pieces))


def first_pieces(rows: Ints, most: int = 64) -> int:
    """Return how many pieces each first panel can afford."""
    return int(np.clip(128 // max(rows.size, 1), 1, most))


def average(law: Distribution, f: Integrand, rows: Ints, pieces: int | None = None) -> Floats:
    """Return E f(Z, problem) for each problem, where Z follows the row of `law` that `rows` gives it.

    With `pieces`, each first panel is cut into that many, and an `f` that stays unresolved is refused.
    """
    found = np.empty(rows.size)
    for part in slices(rows.size, _BLOCK):
        problems = np.arange(part.start, part.stop)
        for stage in _STAGES:
            if problems.size:
                scores = np.r_[-np.array(stage[::-1]), 0, stage][:, None]
                found[problems], unfinished = _stage(law, rows[problems], f, problems, scores, pieces)
                problems = problems[unfinished]
    return found


def _careful_sum(term: Integrand, knots: Floats, pieces: int) -> Floats:
    """Return what `add_up` does, but term by term where the terms are few or prove rough."""
    lengths = knots[-1] - knots[0] + 1
    found = add_up(term, knots, _TOLERANCE, 2 * pieces**2 if np.nansum(lengths) > _FEW_TERMS else 2**30, _FEW_JUMPS)
    rough = np.union1d(np.flatnonzero(found[2] > 0), _spiky(term, knots[0], lengths, 4 * pieces**2))
    if lengths[rough].sum() > _MOST_TERMS:
        found[:, rough] = add_up(lambda x, i: term(x, rough[i]), knots[:, rough], _TOLERANCE, 2 * pieces**2)
        return found
    for problem in rough:
        found[:, problem] = 0
        for run in slices(int(lengths[problem]), _FEW_TERMS):
            terms = term(knots[0, problem] + np.arange(run.start, run.stop)[:, None], problem[None])
            found[:2, problem] += terms.sum(), np.abs(terms).sum()
    return found


def _spiky(term: Integrand, first: Floats, lengths: Floats, probes: int) -> Ints:
    """Return the long sums that are jagged at scattered counts. Panels alone can fall in step with a cycle."""
    if not (long := np.flatnonzero((lengths > _FEW_TERMS) & (lengths <= _MOST_TERMS))).size:
        return long
    x = first[long] + np.floor(evenly(probes)[:, None] * (lengths[long] - 2))
    before, at, after = (term(x + step, long) for step in range(3))
    return long[(np.abs(before - 2 * at + after) > 0.01 * np.abs(at)).sum(axis=0) > 2]


def _stage(
    laws: Distribution, rows: Ints, f: Integrand, problems: Ints, scores: Floats, pieces: int | None
) -> tuple[Floats, Any]:
    """Return the averages between the outer `scores`, and which problems have more beyond them."""
    law, last = rows_at(laws, rows), scores[-1, 0] == _STAGES[-1][-1]

    def term(x: Floats, owner: Ints) -> Floats:
        if law.discrete:
            return _term(rows_at(law, owner), f, x, problems[owner])
        return _weighted(laws, rows[owner], f, x, problems[owner])

    if law.discrete:
        knots = np.broadcast_to(at_scores(law, scores[[0, len(scores) // 2, -1]]), (3, problems.size))
        total, size, doubt = _careful_sum(term, knots, pieces) if pieces else add_up(term, knots, _TOLERANCE)
    else:
        knots = np.tile(subdivided(scores, pieces or 1), problems.size)
        total, size, doubt = integrate(term, knots, _TOLERANCE)
    if pieces and (doubt > _MOST_DOUBT * size).any():
        raise InputError("f jumps or swings too often for its mean to be worked out; average it over rvs() instead")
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
