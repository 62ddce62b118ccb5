"""The arrays that inference works on."""

from dataclasses import dataclass

import numpy as np

from foretell.arrays import Bools, Floats, Ints
from foretell.formula.entries import Entries


@dataclass(frozen=True, slots=True)
class Block:
    """Some rows of a model. `entries` are centred and `z` is not; `codes` and `z` have one item per grouping factor.

    `positions` are the rows' indices in their table, and `dropped` counts those left out for a missing value.
    """

    entries: Entries
    offset: Floats | None
    y: Floats | None
    trials: Floats | None
    exposure: Floats | None
    weights: Floats | None
    codes: tuple[Ints, ...]
    z: tuple[Floats, ...]
    by: Ints | None
    positions: Ints
    dropped: int = 0

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def x(self) -> Floats:
        """The design matrix, zeros and all."""
        return self.entries.dense()

    @property
    def outcomes(self) -> Floats:
        """`y`, for training rows."""
        assert self.y is not None
        return self.y

    @property
    def repeats(self) -> Floats:
        """How often each row counts."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def sizes(self) -> Floats:
        """Each row's trials or exposure, or else 1."""
        return next((size for size in (self.trials, self.exposure) if size is not None), np.ones(len(self)))

    @property
    def groups(self) -> Ints:
        """Each row's `by` group; 0 without `by`."""
        return np.zeros(len(self), dtype=np.intp) if self.by is None else self.by

    def take(self, index: slice | Ints | Bools) -> Block:
        def part[A: (Floats, Ints)](values: A | None) -> A | None:
            return None if values is None else values[index]

        return Block(
            self.entries.take(index),
            part(self.offset),
            part(self.y),
            part(self.trials),
            part(self.exposure),
            part(self.weights),
            tuple(codes[index] for codes in self.codes),
            tuple(z[index] for z in self.z),
            part(self.by),
            self.positions[index],
        )
