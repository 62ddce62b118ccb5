"""Where a law is most probable: its mode and its shortest interval."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr

from foretell.arrays import Floats

if TYPE_CHECKING:
    from foretell.distributions.base import Distribution

_GOLDEN = (3 - np.sqrt(5)) / 2
# A coarse scan first, so that of several peaks the highest is climbed.
_SCAN = np.concatenate([[0.0], ndtr(np.r_[-7, -5, -4, -3, -2.4:2.5:0.3, 3, 4, 5, 7]), [1.0]])


def _scan(law: Distribution) -> Floats:
    return _SCAN.reshape(-1, *(1,) * len(law.shape))


def _around_best(points: Floats, heights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the highest of the sorted points, between the nearest distinct points on either side."""
    points = np.broadcast_to(points, heights.shape)
    best = np.take_along_axis(points, np.argmax(np.nan_to_num(heights, nan=-np.inf), axis=0)[None], axis=0)[0]
    left = np.where(np.isfinite(points) & (points < best), points, -np.inf).max(axis=0)
    right = np.where(np.isfinite(points) & (points > best), points, np.inf).min(axis=0)
    return np.where(np.isinf(left), best, left), best, np.where(np.isinf(right), best, right)


def _climb(height: Callable[[Floats], Floats], left: Floats, best: Floats, right: Floats, whole: bool) -> Floats:
    """Return the peak inside each bracket, by golden sections; among the integers if `whole`."""
    top = height(best)
    for _ in range(80 if whole else 40):
        room = np.where(right - best > best - left, right - best, left - best)
        if whole and not (np.abs(room) > 1).any():
            break
        step = _GOLDEN * room
        trial = best + (np.where(np.abs(room) > 1, np.round(step), 0) if whole else step)
        value = height(trial)
        better = value > top
        loser, best, top = np.where(better, best, trial), np.where(better, trial, best), np.where(better, value, top)
        left, right = np.where(loser < best, loser, left), np.where(loser > best, loser, right)
    return best


def mode(law: Distribution) -> Floats:
    """Return the point of highest density or mass."""
    points = law.ppf(_scan(law))
    return _climb(law._log_density, *_around_best(points, law._log_density(points)), law.discrete)


def shortest_interval(law: Distribution, level: float) -> tuple[Floats, Floats]:
    """Return the shortest interval that holds at least `level`; of equally short ones, the most probable."""
    spare = 1 - level
    if law.discrete:
        return _shortest_run(law, spare)

    def ends(share: Floats) -> tuple[Floats, Floats]:
        return law.ppf(spare * share), law.isf(spare * (1 - share))

    def shortness(share: Floats) -> Floats:
        return np.subtract(*ends(share))

    shares = _scan(law)
    return ends(_climb(shortness, *_around_best(shares, shortness(shares)), whole=False))


def _shortest_run(law: Distribution, spare: float) -> tuple[Floats, Floats]:
    def end(start: Floats) -> Floats:
        return law.isf(np.maximum(spare - law.cdf(start - 1), 0))

    def shortness(start: Floats) -> Floats:
        # Counting only the needed share of the last value makes the length vary smoothly with the start.
        last = end(start)
        unneeded = (spare - law.cdf(start - 1) - law.sf(last)) / law.pmf(last)
        return np.where(np.isinf(last), -np.inf, start - last + np.clip(np.nan_to_num(unneeded), 0, 0.999))

    starts = law.ppf(spare * _scan(law))
    start = _climb(shortness, *_around_best(starts, shortness(starts)), whole=True)
    length = end(start) - start

    def held(first: Floats) -> Floats:
        return -(law.cdf(first - 1) + law.sf(first + length))

    # Ties in length are common among counts: slide the run to where it holds most.
    reach = np.ceil(np.sqrt(length)) + 2
    start = _climb(held, np.maximum(start - reach, starts[0] - 1), start, start + reach, whole=True)
    return start, start + length
