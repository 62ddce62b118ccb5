"""Where each coefficient and group effect sits.

The factor with the most effects, the lead, has a block-diagonal precision and is kept apart. The coefficients and
the other factors' effects form one dense vector, in that order and level by level.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foretell.arrays import Ints
from foretell.formula.block import Block
from foretell.formula.entries import Entries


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

    def entries(self, block: Block) -> Entries:
        """The rows' entries for the whole dense vector."""
        slots = tuple(
            (places[block.codes[factor], column], block.z[factor][:, column])
            for factor, places in self.others.items()
            for column in range(places.shape[1])
        )
        return replace(block.entries, width=self.size, slots=block.entries.slots + slots) if slots else block.entries
