"""Exact weighted quantiles in bounded memory.

Floats are mapped to integers that sort alike, and tallied with as many low bits dropped as it takes to fit. The next
pass looks only inside the bins that hold a wanted rank, until no bit is dropped.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from foretell.arrays import Floats
from foretell.formula.passes import Learner, ask
from foretell.formula.rows import Rows

MAX_BINS = 2**16  # far more than the ranks wanted, so every pass narrows the bins

type Keys = NDArray[np.int64]


def _flip(bits: Keys) -> Keys:
    """Reverse the order of the negative floats' bit patterns. It is its own inverse."""
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)


@dataclass(frozen=True, slots=True)
class _Tally:
    dropped_bits: int
    bins: Keys
    weights: Floats

    @classmethod
    def of(cls, keys: Keys, weights: Floats, dropped_bits: int = 0) -> _Tally:
        order = np.argsort(keys)
        keys, weights = keys[order], weights[order]
        if len(keys) > MAX_BINS:
            # Neighbours share a bin once every bit in which they differ is dropped.
            differences = (keys[1:] ^ keys[:-1]).view(np.uint64)
            more = int(np.partition(differences, -MAX_BINS)[-MAX_BINS]).bit_length()
            keys, dropped_bits = keys >> more, dropped_bits + more
        starts = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1))
        return cls(dropped_bits, keys[starts], np.add.reduceat(weights, starts))

    def merge(self, other: _Tally) -> _Tally:
        bits = max(self.dropped_bits, other.dropped_bits)
        keys = np.concatenate([tally.bins >> (bits - tally.dropped_bits) for tally in (self, other)])
        return _Tally.of(keys, np.concatenate([self.weights, other.weights]), bits)


def _tally(values: Callable[[Rows], Floats], within: _Tally | None, rows: Rows, weights: Floats) -> _Tally:
    keys = _flip((values(rows) + 0.0).view(np.int64))  # adding 0.0 turns -0.0 into 0.0
    if within is None:
        return _Tally.of(keys, weights)
    is_wanted = np.isin(keys >> within.dropped_bits, within.bins)
    return _Tally.of(keys[is_wanted], weights[is_wanted])


def learn_quantiles(values: Callable[[Rows], Floats], levels: Floats) -> Learner[Floats]:
    """Find what `np.quantile` would, were each row repeated by its weight."""
    tally = yield from ask(partial(_tally, values, None), _Tally.merge)
    exact = levels * max(tally.weights.sum() - 1, 0)
    ranks = np.floor(np.stack([exact, exact + 1]))
    # Fractional weights would otherwise leave the greatest value out of reach.
    ranks[:, levels == 1] = np.inf
    while True:
        ends = np.cumsum(tally.weights)
        found = np.minimum(np.searchsorted(ends, ranks, side="right"), len(ends) - 1)
        if not tally.dropped_bits:
            below, above = _flip(tally.bins[found]).view(np.float64)
            return below + (exact - np.floor(exact)) * (above - below)
        wanted = np.unique(found)
        narrowed = _Tally(tally.dropped_bits, tally.bins[wanted], tally.weights[wanted])
        ranks = ranks - ends[found] + np.cumsum(narrowed.weights)[np.searchsorted(wanted, found)]
        tally = yield from ask(partial(_tally, values, narrowed), _Tally.merge)
