"""Trace a distribution's rows back to those they were picked, transformed, added up or compared from."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import add_by_code, members
from foretell.distributions.base import Distribution
from foretell.distributions.closed import ClosedForm
from foretell.distributions.point_mass import PointMass
from foretell.distributions.transformed import Transformed
from foretell.distributions.views import OnlyRow


class Leaf(NamedTuple):
    """The rows at `positions` of a distribution that was not made from another."""

    root: Distribution
    positions: Ints

    @property
    def law(self) -> Distribution:
        """Those rows."""
        return self.root._take(self.positions)


class Lineage(NamedTuple):
    """Rows that `rebuild` makes from the draws of each of `leaves` in turn; `next` stands for no change."""

    leaves: tuple[Leaf, ...]
    rebuild: Callable[[Iterator[Floats]], Floats] = next

    def then(self, change: Callable[[Floats], Floats]) -> Lineage:
        """Return the lineage of a function of these rows."""
        return Lineage(self.leaves, lambda draws: change(self.rebuild(draws)))

    def combined(self, other: Lineage, combine: np.ufunc) -> Lineage:
        """Return the lineage of `combine(these rows, the other's)`."""
        return Lineage(self.leaves + other.leaves, lambda draws: combine(self.rebuild(draws), other.rebuild(draws)))


def trace(law: Distribution, rows: Ints, opens: Callable[[Distribution], bool]) -> Lineage:
    """Return where these rows of `law` came from. A total is traced to its terms if `opens` says so."""
    rows = rows_of(law, rows)
    if law._origin is not None:
        return trace(law._origin[0], np.atleast_1d(law._origin[1])[rows], opens)
    if law._compared is not None:
        a, b, combine = law._compared
        return trace(a, rows, opens).combined(trace(b, rows, opens), combine)
    if law._summed is not None and opens(law):
        chosen, place = members(law._summed[1], rows)
        return trace(law._summed[0], chosen, opens).then(lambda draws: add_by_code(draws, place, rows.size))
    if isinstance(law, Transformed):
        function, columns = law.function, law.rows[rows]
        return trace(law.base, rows, opens).then(lambda draws: function(draws, columns))
    return trace(law.marginal, rows, opens) if isinstance(law, OnlyRow) else Lineage((Leaf(law, rows),))


def rows_of(law: Distribution, rows: Ints) -> Ints:
    """Return the rows of `law` that line up with `rows`: a single law stands for them all."""
    return rows if law.shape > (1,) else np.zeros_like(rows)


def are_independent(a: Lineage, b: Lineage) -> bool:
    """Return whether no leaf of one shares a variable or a model with a leaf of the other."""
    return not any(_linked(*pair) for pair in product(a.leaves, b.leaves))


def _linked(a: Leaf, b: Leaf) -> bool:
    if a.root is not b.root:
        return a.law._joint(b.law) is not None
    if isinstance(a.root, ClosedForm):
        return not isinstance(a.root, PointMass) and bool(np.isin(a.positions, b.positions).any())
    return True


def sampler(lineage: Lineage) -> Callable[[int, np.random.Generator], Floats]:
    """Return a source of draws of the traced rows, in which each row of each root is drawn once."""
    roots = {id(leaf.root): leaf.root for leaf in lineage.leaves}
    used = {
        key: np.unique(np.concatenate([leaf.positions for leaf in lineage.leaves if leaf.root is root]))
        for key, root in roots.items()
    }
    laws = {key: root._take(used[key]) for key, root in roots.items()}
    circles = _circles(laws)

    def draw(size: int, rng: np.random.Generator) -> Floats:
        found: dict[int, Floats] = {}
        for keys in circles:
            found.update(zip(keys, _drawn([laws[key] for key in keys], size, rng), strict=True))
        return lineage.rebuild(
            found[id(root)].reshape(size, -1)[:, np.searchsorted(used[id(root)], positions)]
            for root, positions in lineage.leaves
        )

    return draw


def _circles(laws: dict[int, Distribution]) -> list[list[int]]:
    """Group the keys so that laws in different groups are independent."""
    circles: list[list[int]] = []
    for key, law in laws.items():
        met = [circle for circle in circles if any(law._joint(laws[other]) for other in circle)]
        circles = [circle for circle in circles if circle not in met]
        circles.append([key, *(other for circle in met for other in circle)])
    return circles


def _drawn(laws: Sequence[Distribution], size: int, rng: np.random.Generator) -> list[Floats]:
    together = next(filter(None, map(laws[0]._joint, laws[1:])), None)
    return [laws[0]._rvs(size, rng)] if together is None else together(laws, size, rng)
