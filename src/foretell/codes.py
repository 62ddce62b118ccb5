"""Rows that carry integer codes, such as groups: their sums, their positions, and even samples of them."""

import math

import numpy as np

from foretell.arrays import Floats, Ints

# From this length, one count for each leading index beats building a flat index for all of them.
_LONG = 2000
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


def add_by_code(values: Floats, codes: Ints, count: int) -> Floats:
    """Return the sums along the last axis of `values` over the positions that carry each code."""
    leading = np.shape(values)[:-1]
    flat = np.broadcast_to(values, (*leading, codes.size)).reshape(math.prod(leading), codes.size)
    if count == 1:
        sums = flat.sum(axis=1, dtype=np.float64)
    elif codes.size > _LONG and len(flat):
        sums = np.stack([np.bincount(codes, row, count) for row in flat])
    else:
        sums = np.bincount((codes + count * np.arange(len(flat))[:, None]).ravel(), flat.ravel(), len(flat) * count)
    return sums.reshape(*leading, count)


def members(codes: Ints, index: Ints) -> tuple[Ints, Ints]:
    """Return the positions that carry each code in `index`, and for each the place of its code in `index`."""
    order = np.argsort(codes, kind="stable")
    starts, stops = (np.searchsorted(codes[order], index, side=side) for side in ("left", "right"))
    place = np.repeat(np.arange(index.size), stops - starts)
    return order[np.arange(place.size) - (np.cumsum(stops - starts) - stops)[place]], place


def split_by(codes: Ints) -> list[tuple[int, Ints]]:
    """Each code that occurs, with the positions where it does."""
    order = np.argsort(codes, kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    return [(int(codes[run[0]]), run) for run in runs if len(run)]


def evenly(count: int) -> Floats:
    """Shares of which every beginning is evenly spread. Unlike a stride, they cannot fall in step with a cycle."""
    return np.arange(count, dtype=np.float64) * _GOLDEN_RATIO % 1


def as_run(positions: Ints) -> Ints | slice:
    """The same positions as a slice if they are consecutive, since a slice picks without copying."""
    is_run = len(positions) > 1 and positions[-1] - positions[0] == len(positions) - 1
    return slice(positions[0], positions[-1] + 1) if is_run and (positions[1:] > positions[:-1]).all() else positions
