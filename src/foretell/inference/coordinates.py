"""The coordinates that inference works in: centred, and without the coefficients that a prior fixes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.formula.design import Design
from foretell.formula.entries import Entries
from foretell.formula.grouping import GroupingFactor
from foretell.inference.hyper.names import cor_names, sd_names
from foretell.priors.stated import coefficient_names, find


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The design's coefficients are `origin + basis @ u`, and the raw ones `raw_origin + to_raw @ u`.

    `free` are the design's columns that u stands for, and `x @ constant` is 1. Without fixed values, `basis` is None.
    """

    names: tuple[str, ...]
    free: Ints
    to_raw: Floats
    raw_origin: Floats
    constant: Floats | None
    origin: Floats | None = None
    basis: Floats | None = None

    def split(self, x: Entries) -> tuple[Entries, Floats | None]:
        """The columns for u, and the offset from the fixed coefficients."""
        if self.basis is None or self.origin is None:
            return x, None
        return Entries.of(x.times(self.basis.T).T), x.times(self.origin)


def coordinates(design: Design, stated: Mapping[str, str]) -> Coordinates:
    """Find the coordinates for this design under these priors."""
    found = [find(stated, coefficient_names(name)) for name in design.names]
    values = {at: entry[1].parameters[0] for at, entry in enumerate(found) if entry and entry[1].law == "fixed"}
    size, fixed = len(design.names), list(values)
    free = np.array([at for at in range(size) if at not in values], dtype=np.intp)
    if not fixed:
        return Coordinates(design.names, free, design.to_raw, np.zeros(size), design.constant)
    rows = design.to_raw[fixed]
    origin, basis = np.zeros(size), np.eye(size)[:, free]
    origin[fixed] = np.linalg.solve(rows[:, fixed], list(values.values()))
    basis[fixed] = -np.linalg.solve(rows[:, fixed], rows[:, free])
    to_raw, raw_origin = design.to_raw @ basis, design.to_raw @ origin
    to_raw[fixed], raw_origin[fixed] = 0.0, list(values.values())
    constant = None if design.constant is None or design.constant[fixed].any() else design.constant[free]
    return Coordinates(tuple(design.names[at] for at in free), free, to_raw, raw_origin, constant, origin, basis)


def effect_basis(factor: GroupingFactor, stated: Mapping[str, str]) -> Floats:
    """The matrix from a factor's centred effects to its raw ones. A stated prior keeps the effects raw."""
    basis = np.eye(len(factor.columns))
    names = [cor_names(factor), *(sd_names(factor, column) for column in factor.columns)]
    if not any(find(stated, entry) for entry in names):
        for first, *slopes in factor.terms:
            if factor.columns[first] == "Intercept":
                basis[first, slopes] = -factor.means[slopes]
    return basis
