"""Trace a distribution's rows back to the one they were picked, transformed or added up from."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import add_by_code, members
from foretell.distributions.base import Distribution, JointSampler
from foretell.distributions.closed import ClosedForm
from foretell.distributions.transformed import Transformed
from foretell.distributions.views import OnlyRow


class Lineage(NamedTuple):
    """Rows that are a function, `rebuild`, of the draws of `root` at `positions`; None stands for no change."""

    root: Distribution
    positions: Ints
    rebuild: Callable[[Floats], Floats] | None = None

    @property
    def law(self) -> Distribution:
        """The rows of the root."""
        return self.root._take(self.positions)

    def rebuilt(self, draws: Floats) -> Floats:
        """Return draws of the traced rows, given draws of the root's."""
        return draws if self.rebuild is None else self.rebuild(draws)


def trace(law: Distribution, rows: Ints, *, through_totals: bool = False) -> Lineage:
    """Return where these rows of `law` came from."""
    if law._origin is not None:
        source, positions = law._origin
        return trace(source, np.atleast_1d(positions)[rows], through_totals=through_totals)
    if through_totals and law._summed is not None:
        chosen, place = members(law._summed[1], rows)
        terms = trace(law._summed[0], chosen, through_totals=True)
        return terms._replace(rebuild=lambda draws: add_by_code(terms.rebuilt(draws), place, rows.size))
    if isinstance(law, Transformed):
        inner, function, columns = trace(law.base, rows, through_totals=through_totals), law.function, law.rows[rows]
        return inner._replace(rebuild=lambda draws: function(inner.rebuilt(draws), columns))
    return trace(law.marginal, rows, through_totals=through_totals) if isinstance(law, OnlyRow) else Lineage(law, rows)


def overlap(a: Lineage, b: Lineage) -> bool:
    """Return whether some row of one root goes into both."""
    return a.root is b.root and bool(np.isin(a.positions, b.positions).any())


def joint_sampler(a: Lineage, b: Lineage) -> JointSampler | None:
    """Return a sampler of both sets of rows, or None if they are independent."""
    if a.root is not b.root:
        sampler = a.law._joint(b.law)
    elif isinstance(a.root, ClosedForm) and not overlap(a, b):
        sampler = None
    else:
        sampler = _from_one_root(a, b)
    if sampler is None:
        return None

    def rebuilt(size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        first, second = sampler(size, rng)
        return a.rebuilt(first.reshape(size, -1)), b.rebuilt(second.reshape(size, -1))

    return rebuilt


def _from_one_root(a: Lineage, b: Lineage) -> JointSampler:
    positions, back = np.unique(np.concatenate([a.positions, b.positions]), return_inverse=True)
    law = a.root._take(positions)

    def sampler(size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        draws = law._rvs(size, rng)
        return draws[:, back[: a.positions.size]], draws[:, back[a.positions.size :]]

    return sampler
