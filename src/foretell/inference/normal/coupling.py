"""A matrix with a row for each lead effect and a column for each entry of the dense vector, at each node."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import add_by_code
from foretell.inference.linalg import product


@dataclass(frozen=True, eq=False)
class Coupling:
    """The first columns are stored whole: `whole` is `(nodes, groups, width, columns)`.

    Large crossed factors meet in few pairs, so beyond those columns only the pairs are stored: `sparse` is
    `(nodes, pairs, width)`. `pairs` is `(nodes, 2, pairs)`: their groups, in order, and their columns.
    """

    whole: Floats
    sparse: Floats
    pairs: Ints

    @property
    def _flat(self) -> Floats:
        nodes, groups, width, columns = self.whole.shape
        return self.whole.reshape(nodes, groups * width, columns)

    @cached_property
    def _pattern(self) -> tuple[Ints, Ints]:
        """The block-sparse row pointers and column indices."""
        groups, columns = self.pairs[0]
        return columns, np.searchsorted(groups, np.arange(self.whole.shape[1] + 1))

    def _matrices(self, size: int) -> list[Any]:
        if not self.sparse.size:
            return []
        from scipy.sparse import bsr_array

        shape = (self._flat.shape[1], size)
        return [bsr_array((values[..., None], *self._pattern), shape=shape).tocsr() for values in self.sparse]

    def scaled(self, blocks: Floats) -> Coupling:
        """Multiply each group's rows by its own small matrix."""
        sparse = product(blocks[:, self.pairs[0, 0]], self.sparse[..., None])[..., 0]
        return Coupling(product(blocks, self.whole), sparse, self.pairs)

    def times(self, right: Floats) -> Floats:
        """The product with `(nodes, size, j)`, as `(nodes, groups, width, j)`."""
        result = self._flat @ right[:, : self.whole.shape[3]]
        for node, matrix in enumerate(self._matrices(right.shape[1])):
            result[node] += matrix @ right[node]
        return result.reshape(*self.whole.shape[:3], right.shape[2])

    def transposed_times(self, left: Floats, size: int) -> Floats:
        """The transpose's product with `(nodes, groups, width)`, as `(nodes, size)`."""
        result = np.zeros((len(left), size))
        result[:, : self.whole.shape[3]] = np.vecmat(left.reshape(len(left), -1), self._flat)
        if self.sparse.size:
            groups, columns = self.pairs[0]
            result += add_by_code((self.sparse * left[:, groups]).sum(axis=2), columns, size)
        return result

    def subtract_gram(self, matrices: Floats) -> None:
        """Subtract the transpose's product with the matrix itself from `matrices`, in place."""
        columns = self.whole.shape[3]
        matrices[:, :columns, :columns] -= self._flat.mT @ self._flat
        for target, whole, matrix in zip(matrices, self._flat, self._matrices(matrices.shape[1]), strict=False):
            transposed = matrix.T.tocsr()
            cross = transposed @ whole
            target -= (transposed @ matrix).toarray()
            target[:, :columns] -= cross
            target[:columns] -= cross.T

    def paired(self, other: Floats) -> Floats:
        """Each group's rows of `other`, `(nodes, groups, width, size)`, times the transpose of its rows here."""
        result = np.einsum("kgac,kgbc->kgab", other[..., : self.whole.shape[3]], self.whole)
        if self.sparse.size:
            groups, columns = self.pairs[0]
            terms = np.einsum("pka,kpb->kabp", other[:, groups, :, columns], self.sparse)
            result += np.moveaxis(add_by_code(terms, groups, self.whole.shape[1]), 3, 1)
        return result
