"""Where each coefficient and group effect sits.

The factor with the most effects, the lead, has a block-diagonal precision and is kept apart. The coefficients and
the other factors' effects form one dense vector, in that order and level by level.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.formula.block import Block


@dataclass(frozen=True)
class Layout:
    """`columns` coefficients, and for each factor `widths` effects at each of its `levels`."""

    columns: int
    levels: tuple[int, ...] = ()
    widths: tuple[int, ...] = ()

    @cached_property
    def lead(self) -> int | None:
        """The lead factor's number."""
        return int(np.argmax(np.multiply(self.levels, self.widths))) if any(self.levels) else None

    @cached_property
    def others(self) -> dict[int, Ints]:
        """For each other factor, the places `(levels, width)` of its effects in the dense vector."""
        places, start = {}, self.columns
        for factor, (levels, width) in enumerate(zip(self.levels, self.widths, strict=True)):
            if levels and factor != self.lead:
                places[factor] = np.arange(start, start + levels * width).reshape(levels, width)
                start += levels * width
        return places

    @cached_property
    def size(self) -> int:
        """The length of the dense vector."""
        return self.columns + sum(places.size for places in self.others.values())

    def slots(self, block: Block) -> list[tuple[Ints, Floats]]:
        """The rows' nonzero entries for the other factors: a place in the dense vector, and a value."""
        return [
            (places[block.codes[factor], column], block.z[factor][:, column])
            for factor, places in self.others.items()
            for column in range(places.shape[1])
        ]
