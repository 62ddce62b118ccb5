"""A design matrix that stores no zeros for its many categories, and the products that inference takes with it."""

from dataclasses import dataclass, replace

import numpy as np

from foretell.arrays import Bools, Floats, Ints
from foretell.codes import add_by_code
from foretell.threads import parallel_map, slices

# One entry of each row: its column, and its value.
type Slot = tuple[Ints, Floats]

_TEMPORARY_CELLS = 1 << 20
# A wide symmetric matrix is taken this many columns at a time, and only on one side of its diagonal.
_PANEL = 64


@dataclass(frozen=True, slots=True)
class Entries:
    """Of `width` columns, those at `columns` are stored `whole`. The others are zero but for the `slots`.

    Other arrays have the rows on their last axis, and any number of nodes on their first.
    """

    whole: Floats
    width: int
    columns: slice | list[int]
    slots: tuple[Slot, ...] = ()

    @staticmethod
    def of(matrix: Floats) -> Entries:
        """A matrix with every column stored."""
        return Entries(matrix, matrix.shape[-1], slice(0, matrix.shape[-1]))

    @property
    def stored(self) -> int:
        """How many numbers a row has."""
        return self.whole.shape[-1] + len(self.slots)

    def take(self, index: slice | Ints | Bools) -> Entries:
        """Some of the rows."""
        slots = tuple((places[index], values[index]) for places, values in self.slots)
        return Entries(self.whole[index], self.width, self.columns, slots)

    def dense(self) -> Floats:
        """The matrix, zeros and all."""
        if not self.slots:
            return self.whole
        matrix = np.zeros((len(self.whole), self.width), order="F")
        matrix[:, self.columns] = self.whole
        for places, values in self.slots:
            matrix[np.arange(len(places)), places] += values
        return matrix

    def by_columns(self) -> Entries:
        """The same matrix with each whole column in one run of memory."""
        return replace(self, whole=np.asfortranarray(self.whole))

    def ranges(self) -> tuple[Floats, Floats]:
        """The least and greatest value in each column."""
        low, high = np.zeros((2, self.width))
        low[self.columns], high[self.columns] = self.whole.min(axis=0), self.whole.max(axis=0)
        for places, values in self.slots:
            np.minimum.at(low, places, values)
            np.maximum.at(high, places, values)
        return low, high

    def times(self, vectors: Floats) -> Floats:
        """X v, for each vector v on the last axis."""
        result = vectors[..., self.columns] @ self.whole.T
        for places, values in self.slots:
            result += vectors[..., places] * values
        return result

    def added(self, weights: Floats) -> Floats:
        """Xᵀ w, for each row w of `weights`."""
        if not self.slots:
            return np.dot(weights, self.whole)
        result = np.zeros((*weights.shape[:-1], self.width))
        result[..., self.columns] = np.dot(weights, self.whole)
        for places, values in self.slots:
            result += add_by_code(weights * values, places, self.width)
        return result

    def gram(self, weights: Floats) -> Floats:
        """Xᵀ diag(w) X, for each row w of `weights`."""
        if not self.slots:
            return _gram(self.whole, weights)
        result, columns = np.zeros((len(weights), self.width, self.width)), np.arange(self.width)[self.columns]
        corners = np.arange(len(weights))[:, None] * self.width**2
        for places, values in self.slots:
            weighted = weights * values
            for run in slices(len(columns), _TEMPORARY_CELLS // max(weighted.size, 1)):
                result[:, columns[run]] += add_by_code(weighted[:, None] * self.whole.T[run], places, self.width)
            for other, sizes in self.slots:
                cells = corners + (places * self.width + other)
                np.add.at(result.reshape(-1), cells.reshape(-1), (weighted * sizes).reshape(-1))
        result[:, :, columns] = result[:, columns].mT
        result[:, columns[:, None], columns] = _gram(self.whole, weights)
        return result

    def quadratic(self, matrices: Floats) -> Floats:
        """xᵀ A x, for each row x and each symmetric matrix A."""
        beside = matrices[:, :, self.columns]
        result = _quadratic(self.whole, beside[:, self.columns])
        for places, values in self.slots:
            result += 2 * values * np.einsum("knp,np->kn", beside[:, places], self.whole)
            result += values * sum(matrices[:, places, other] * sizes for other, sizes in self.slots)
        return result


def _gram(x: Floats, weights: Floats) -> Floats:
    if x.size < 20_000:
        return (x.T * weights[:, None, :]) @ x
    # Unlike `@`, `dot` lets other threads run even where its result is small.
    result = np.zeros((len(weights), x.shape[1], x.shape[1]))
    for rows in slices(len(x), max(_TEMPORARY_CELLS // x.shape[1], 4096)):
        for total, w in zip(result, weights[:, rows], strict=True):
            if (least := w.min()) < 0:
                total += np.dot(x[rows].T * w, x[rows])
            else:
                # A product of a matrix with its own transpose takes BLAS half the work.
                rooted = x[rows] if least == 1 == w.max() else x[rows] * np.sqrt(w)[:, None]
                total += np.dot(rooted.T, rooted)
    return result


def _quadratic(x: Floats, matrices: Floats) -> Floats:
    width = x.shape[1]
    if width < 2 * _PANEL or len(x) < width:
        return np.einsum("kpn,pn->kn", matrices @ x.T, x.T)
    halves = np.triu(matrices) + np.triu(matrices, 1)

    def run(rows: slice) -> Floats:
        part, found = x[rows].T, np.zeros((len(matrices), rows.stop - rows.start))
        for panel in slices(width, _PANEL):
            found += np.einsum("kpn,pn->kn", halves[:, panel, panel.start :] @ part[panel.start :], part[panel])
        return found

    return np.hstack(parallel_map(run, slices(len(x), _TEMPORARY_CELLS // width)))
