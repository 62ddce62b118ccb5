"""A law given by the probabilities of equal cells, spread evenly within each."""

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.convolution import Tables


class Lattice:
    """One table for each group. Positions are counted in cells, from the centre of a table's first."""

    def __init__(self, tables: Tables) -> None:
        order = np.argsort(tables.group)
        self.masses, self.starts, self.lengths = tables.masses, tables.starts[order], tables.lengths[order]
        self.below, self.above = np.empty((2, self.masses.size))
        self.centre, self.variance = np.empty((2, order.size))
        for group, (start, length) in enumerate(zip(self.starts, self.lengths, strict=True)):
            part, cells = slice(start, start + length), np.arange(length)
            masses = self.masses[part]
            # Each tail is added up from its own end, so that it keeps its digits.
            self.below[part], self.above[part] = np.cumsum(masses), np.cumsum(masses[::-1])[::-1]
            self.centre[group] = masses @ cells
            self.variance[group] = masses @ (cells - self.centre[group]) ** 2
        self.first = tables.first[order]

    def _find(self, position: Floats, group: Ints) -> tuple[Ints, Floats]:
        """Return the cell that holds each position, and the share of the cell below it."""
        edge = np.clip(position + 0.5, 0, self.lengths[group])
        cell = np.minimum(np.nan_to_num(edge).astype(np.intp), self.lengths[group] - 1)
        return self.starts[group] + cell, edge - cell

    def density(self, position: Floats, group: Ints) -> Floats:
        """Return the probability of the cell at each position."""
        inside = (position >= -0.5) & (position < self.lengths[group] - 0.5)
        return np.where(np.isnan(position), np.nan, self.masses[self._find(position, group)[0]] * inside)

    def tail(self, position: Floats, group: Ints, upper: bool) -> Floats:
        """Return the probability below each position, or above it."""
        cell, share = self._find(position, group)
        if upper:
            return self.above[cell] - share * self.masses[cell]
        return self.below[cell] - (1 - share) * self.masses[cell]
