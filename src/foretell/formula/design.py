"""A formula bound to what it learned from the training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from foretell.arrays import Floats
from foretell.formula import centring
from foretell.formula.bases import Basis
from foretell.formula.block import Block
from foretell.formula.coding import Piece, column_names
from foretell.formula.expressions import Expression, label
from foretell.formula.grouping import GroupingFactor
from foretell.formula.learning import Roles, learn_fields, learn_new_levels
from foretell.formula.levels import Levels
from foretell.formula.matrix import Matrix
from foretell.formula.needs import Labelled, Needs, needs_of
from foretell.formula.new_rows import NewRows
from foretell.formula.outcome import Outcome
from foretell.formula.screening import Screen
from foretell.formula.training import TrainingRows
from foretell.formula.variables import Variable
from foretell.tables.source import Source, open_table
from foretell.tables.table import Table
from foretell.threads import slices


@dataclass(frozen=True, eq=False)
class Design:
    """Turns rows into arrays, the same way for training and for prediction. It holds no rows itself.

    Nor does it count them, which would take a pass: sum `len(block)` and `block.dropped` over the blocks.
    """

    text: str
    response: Outcome
    predictors: tuple[str, ...]
    by: str | None
    by_known: Levels | None
    screen: Screen
    variables: dict[str, Variable]
    bases: dict[str, Basis]
    pieces: tuple[Piece, ...]
    offsets: tuple[Expression, ...]
    factors: tuple[GroupingFactor, ...]

    @property
    def outcome(self) -> str:
        return label(self.response.expression)

    @property
    def log_outcome(self) -> bool:
        return self.response.is_logged

    @property
    def event(self) -> str | None:
        return self.response.event

    @property
    def binary(self) -> bool:
        return self.response.event is not None

    @property
    def trials(self) -> str | None:
        return self.screen.trials

    @property
    def exposure(self) -> str | None:
        return self.screen.exposure

    @property
    def freq_weights(self) -> str | None:
        return self.screen.freq_weights

    @property
    def by_levels(self) -> np.ndarray | None:
        return None if self.by_known is None else self.by_known.labels

    @property
    def groupings(self) -> list[tuple[tuple[str, ...], Levels]]:
        """The columns and the known labels of each grouping factor, and then of `by`."""
        by = [] if self.by is None or self.by_known is None else [((self.by,), self.by_known)]
        return [*((factor.keys, factor.known) for factor in self.factors), *by]

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that training needs."""
        return self.screen.columns

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The coefficients, as formulaic names and orders them."""
        return column_names(self.pieces, self.variables)

    @cached_property
    def _change_of_basis(self) -> tuple[Floats, Floats | None]:
        return centring.change_of_basis(self.pieces, self.variables)

    @property
    def to_raw(self) -> Floats:
        """The raw coefficients are `to_raw @ centred`."""
        return self._change_of_basis[0]

    @property
    def constant(self) -> Floats | None:
        """The coefficients c with `x @ c == 1`, if there are any."""
        return self._change_of_basis[1]

    @cached_property
    def spreads(self) -> Floats:
        """1 for a dummy, NaN for a plain numeric column, and for an interaction the product of its variables' sds."""
        return centring.spreads(self.pieces, self.variables)

    @cached_property
    def matrices(self) -> tuple[Matrix, ...]:
        """What builds x, and then each factor's z."""
        # Each `by` group has coefficients of its own, and rows of several meet in arrays with no room for slots.
        fixed = Matrix(self.pieces, self.variables, sparse=self.by is None)
        return fixed, *(Matrix(factor.pieces, self.variables) for factor in self.factors)

    @cached_property
    def _known_needs(self) -> dict[tuple[Labelled, bool], Needs]:
        return {}

    def needs(self, labelled: Labelled, sizes: bool) -> Needs:
        """What rows to predict must supply."""
        if (labelled, sizes) not in self._known_needs:
            self._known_needs[labelled, sizes] = needs_of(self, labelled, sizes)
        return self._known_needs[labelled, sizes]

    def blocks(self, table: Table, size: int) -> Sequence[Callable[[], Block]]:
        """Return a builder for each run of `size` training rows. They may be called from several threads."""
        rows = TrainingRows(self, table)
        return [partial(rows.block, run) for run in slices(len(table), size)]

    def block(self, table: Table) -> Block:
        """Return all the usable training rows."""
        return TrainingRows(self, table).block(slice(None))

    def new_rows(self, table: Table, effects: str = "fitted", *, sizes: bool = True) -> NewRows:
        """Check rows to predict. Without `sizes` they need no trials or exposure."""
        return NewRows(self, table, effects, sizes)

    def extended(self, source: Source) -> Design:
        """Return this design with the groups that are new in `source` appended to the known ones."""
        new = learn_new_levels(self, source)
        known = [levels.extended(new[keys].labels) for keys, levels in self.groupings]
        factors = (replace(factor, known=levels) for factor, levels in zip(self.factors, known, strict=False))
        by_known = None if self.by_known is None else known[-1]
        return replace(self, by_known=by_known, factors=tuple(factors))


def learn_design(
    formula: str,
    source: Any,
    *,
    trials: str | None = None,
    exposure: str | None = None,
    freq_weights: str | None = None,
    by: str | None = None,
) -> Design:
    """Learn a formula's levels, knots and centres from the complete rows of `source` with a weight above 0.

    >>> learn_design("y ~ x * kind", {"y": [1, 2, 4], "x": [0, 1, 2], "kind": ["a", "b", "b"]}).names
    ('Intercept', 'x', 'kind[T.b]', 'x:kind[T.b]')
    """
    design = Design(**learn_fields(formula, open_table(source), Roles(trials, exposure, freq_weights, by)))
    _ = design.names  # a clash of names is refused here
    return design
