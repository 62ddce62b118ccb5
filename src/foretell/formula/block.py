"""The arrays that inference works on."""

from dataclasses import dataclass

from foretell.arrays import Bools, Floats, Ints


@dataclass(frozen=True, slots=True)
class Block:
    """Some rows of a model. `x` is centred and `z` is not; `codes` and `z` have one entry per grouping factor.

    `positions` are the rows' indices in their table, and `dropped` counts those left out for a missing value.
    """

    x: Floats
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

    def take(self, index: slice | Ints | Bools) -> Block:
        def part[A: (Floats, Ints)](values: A | None) -> A | None:
            return None if values is None else values[index]

        return Block(
            self.x[index],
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
