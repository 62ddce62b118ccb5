"""Convolve many tables of probabilities, in pairs and in batches, until each group has one."""

from dataclasses import dataclass

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.threads import parallel_map, slices

# Beside a table's largest entry, anything smaller is the transform's rounding.
_NOISE = 1e-15
_CELLS = 1 << 17


@dataclass(frozen=True, slots=True)
class Tables:
    """Tables of different lengths, end to end in `masses`. Each starts at its cell `first`, and has a `group`."""

    masses: Floats
    lengths: Ints
    first: Floats
    group: Ints

    @property
    def starts(self) -> Ints:
        """Where each table begins in `masses`."""
        return np.cumsum(self.lengths) - self.lengths

    def padded(self, starts: Ints, lengths: Ints) -> Floats:
        """Return the tables at `starts` as the rows of one array."""
        cells = np.arange(lengths.max())
        return self.masses.take(starts[:, None] + cells, mode="clip") * (cells < lengths[:, None])


def trimmed(masses: Floats, first: Floats, group: Ints) -> Tables:
    """Return the rows of `masses` as tables that sum to 1, without their negligible ends."""
    kept = masses > _NOISE * masses.max(axis=1, keepdims=True)
    start, stop = kept.argmax(axis=1), kept.shape[1] - kept[:, ::-1].argmax(axis=1)
    cells = np.arange(kept.shape[1])
    masses = masses * kept
    masses /= masses.sum(axis=1, keepdims=True)
    return Tables(masses[(cells >= start[:, None]) & (cells < stop[:, None])], stop - start, first + start, group)


def joined(parts: list[Tables]) -> Tables:
    """Return all the tables together."""
    return Tables(*(np.concatenate([getattr(part, name) for part in parts]) for name in Tables.__slots__))


def batches(lengths: Floats | Ints) -> list[Ints]:
    """Return the positions in runs of like length, each small enough to pad and transform at once."""
    classes = np.ceil(np.log2(lengths))
    members = {power: np.flatnonzero(classes == power) for power in np.unique(classes)}
    return [alike[part] for power, alike in members.items() for part in slices(alike.size, _CELLS >> int(power))]


def convolved(tables: Tables) -> Tables:
    """Return one table for each group, in no set order."""
    while True:
        order = np.lexsort((tables.lengths, tables.group))
        groups = tables.group[order]
        rank = np.arange(groups.size) - np.searchsorted(groups, groups)
        second = np.flatnonzero(rank % 2)
        if not second.size:
            return tables
        tables = _paired(tables, order[second - 1], order[second], np.delete(order, np.r_[second - 1, second]))


def _paired(tables: Tables, left: Ints, right: Ints, alone: Ints) -> Tables:
    from scipy import fft

    starts, lengths = tables.starts, tables.lengths

    def convolve(batch: Ints) -> Tables:
        i, j = left[batch], right[batch]
        length = int((lengths[i] + lengths[j] - 1).max())
        size = fft.next_fast_len(length, real=True)
        a, b = (fft.rfft(tables.padded(starts[side], lengths[side]), size) for side in (i, j))
        return trimmed(fft.irfft(a * b, size)[:, :length], tables.first[i] + tables.first[j], tables.group[i])

    alone = np.sort(alone)
    waiting = np.repeat(np.isin(np.arange(lengths.size), alone), lengths)
    rest = Tables(tables.masses[waiting], lengths[alone], tables.first[alone], tables.group[alone])
    return joined([rest, *parallel_map(convolve, batches(lengths[left] + lengths[right]))])
