"""From the sites of grouped rows to the blocks of the joint precision matrix."""

from functools import cached_property

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import add_by_code
from foretell.formula.block import Block
from foretell.inference.normal.coupling import Coupling
from foretell.inference.normal.integrals import GroupSites
from foretell.inference.normal.layout import Layout
from foretell.inference.normal.problem import Sums
from foretell.inference.normal.sites import group_sums
from foretell.threads import slices

# Up to this many entries at a node, dense products beat sparse ones.
_WHOLE_COUPLING = 100_000
_TEMPORARY_CELLS = 1 << 20


class Assembly:
    """The rows of `block` are sorted by their lead group."""

    def __init__(self, layout: Layout, block: Block) -> None:
        assert layout.lead is not None
        self.layout, self.entries = layout, layout.entries(block)
        self.codes, self.z = block.codes[layout.lead], np.ascontiguousarray(block.z[layout.lead].T)
        self.starts = np.searchsorted(self.codes, np.arange(layout.levels[layout.lead]))

    @cached_property
    def _lead_pairs(self) -> tuple[Ints, list[Ints]]:
        """The pairs of lead group and dense place that occur, and which of them each row has in each slot."""
        if not (keys := [self.codes * self.layout.size + places for places, _ in self.entries.slots]):
            return np.empty((2, 0), dtype=np.intp), []
        pairs, index = np.unique(np.concatenate(keys), return_inverse=True)
        return np.stack(np.divmod(pairs, self.layout.size)), np.split(index, len(keys))

    def dense_sums(self, sites: GroupSites) -> Sums:
        """The sums for the coefficients and the other factors' effects."""
        return Sums(sites.value, self.entries.added(sites.gradient), self.entries.gram(sites.curvature))

    def lead_sums(self, sites: GroupSites) -> tuple[Floats, Floats, Coupling]:
        """Each lead group's gradient and precision, and the precision between the groups and the dense vector."""
        weights = sites.curvature[:, None] * self.z
        gradient = group_sums(sites.gradient[:, None] * self.z, self.starts).mT
        precision = np.moveaxis(group_sums(weights[:, :, None] * self.z, self.starts), 3, 1)
        pairs, index = self._lead_pairs
        sparse = np.zeros((*weights.shape[:2], pairs.shape[1]))
        for (_, values), pair in zip(self.entries.slots, index, strict=True):
            sparse += add_by_code(weights * values, pair, pairs.shape[1])
        is_small = gradient[0].size * self.layout.size <= _WHOLE_COUPLING
        columns = np.arange(self.layout.size)[self.entries.columns]
        whole = np.zeros((*gradient.shape, self.layout.size if is_small else columns.max(initial=-1) + 1))
        for run in slices(len(columns), _TEMPORARY_CELLS // weights.size):
            sums = group_sums(weights[:, :, None] * self.entries.whole.T[run], self.starts)
            whole[..., columns[run]] = np.moveaxis(sums, 3, 1)
        if is_small:
            whole[:, pairs[0], :, pairs[1]] = np.moveaxis(sparse, 2, 0)
            sparse, pairs = sparse[..., :0], pairs[:, :0]
        return gradient, precision, Coupling(whole, sparse.mT, np.broadcast_to(pairs, (len(whole), *pairs.shape)))
