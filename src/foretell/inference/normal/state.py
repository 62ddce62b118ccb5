"""The posterior of the coefficients and effects at each node of the hyperparameters, and what it says of η."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import split_by
from foretell.formula.block import Block
from foretell.inference.batches import take
from foretell.inference.linalg import apply
from foretell.inference.normal.coupling import Coupling
from foretell.inference.normal.layout import Layout


@dataclass(frozen=True, eq=False)
class Lead:
    """The lead effects are `mean + root ε − coupling (u − E u)`, where u is the dense vector.

    `mean` is `(nodes, groups, width)`. The entries of ε are independent and standardised, with skewness `skew`.
    """

    mean: Floats
    root: Floats
    coupling: Coupling | None = None
    skew: Floats | None = None


@dataclass(frozen=True, eq=False)
class State:
    """The dense vector is normal with `mean`, `(nodes, size)`, and covariance `root rootᵀ`; without one it is known."""

    mean: Floats
    root: Floats | None = None
    lead: Lead | None = None

    @cached_property
    def covariance(self) -> Floats:
        """The dense vector's covariance."""
        assert self.root is not None
        return self.root @ self.root.mT

    @cached_property
    def lead_covariances(self) -> tuple[Floats, Floats]:
        """Minus the lead effects' covariance with the dense vector, and the part of their own that it causes."""
        assert self.lead is not None
        assert self.lead.coupling is not None
        cross = self.lead.coupling.times(self.covariance)
        return cross, self.lead.coupling.paired(cross)

    def centre(self, layout: Layout, block: Block) -> Floats:
        """E η for each node and row."""
        eta = layout.entries(block).times(self.mean)
        if block.offset is not None:
            eta += block.offset
        if self.lead is not None and layout.lead is not None:
            for column, z in enumerate(block.z[layout.lead].T):
                eta += self.lead.mean[:, :, column].take(block.codes[layout.lead], axis=1) * z
        return eta

    def loadings(self, layout: Layout, block: Block) -> Floats:
        """How each row's η moves with its lead group's ε: `(nodes, rows, width)`."""
        assert self.lead is not None
        assert layout.lead is not None
        return apply(self.lead.root.take(block.codes[layout.lead], axis=1).mT, block.z[layout.lead])

    def response(self, layout: Layout, block: Block, moves: Floats) -> Floats:
        """How η moves with `moves` of the dense vector, `(nodes, size, j)`, the lead effects following."""
        result = layout.entries(block).times(moves.mT).mT
        if self.lead is not None and self.lead.coupling is not None and layout.lead is not None:
            following = self.lead.coupling.times(moves)
            for column, z in enumerate(block.z[layout.lead].T):
                result -= (following[:, :, column].mT.take(block.codes[layout.lead], axis=2) * z).mT
        return result

    def shared_variance(self, layout: Layout, block: Block) -> Floats:
        """The variance of η that comes from the dense vector."""
        if self.root is None:
            return np.zeros((len(self.mean), len(block)))
        entries = layout.entries(block)
        variance = entries.quadratic(self.covariance)
        if self.lead is not None and self.lead.coupling is not None and layout.lead is not None:
            codes, z = block.codes[layout.lead], block.z[layout.lead]
            cross, own = self.lead_covariances
            with_row = np.einsum("knqp,np->knq", cross[..., entries.columns].take(codes, axis=1), entries.whole)
            for places, values in entries.slots:
                with_row += cross[:, codes, :, places].transpose(1, 0, 2) * values[:, None]
            variance += np.einsum("knq,nq->kn", apply(own.take(codes, axis=1), z) - 2 * with_row, z)
        return np.maximum(variance, 0.0)

    def at(self, nodes: Ints, scores: Floats) -> State:
        """The state given the dense vector: one node for each row of standard normal `scores`."""
        mean = self.mean[nodes]
        lead = None if self.lead is None else take(replace(self.lead, coupling=None), nodes)
        if self.root is not None:
            for node, draws in split_by(nodes):
                moves = self.root[node] @ scores[draws].T
                mean[draws] += moves.T
                if lead is not None and self.lead is not None and self.lead.coupling is not None:
                    following = take(self.lead.coupling, slice(node, node + 1)).times(moves[None])[0]
                    lead.mean[draws] -= following.transpose(2, 0, 1)
        return State(mean, None, lead)
