"""Rows to predict. Each keeps its place, also if it lacks a value."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from foretell.arrays import Bools, Ints
from foretell.errors import InputError
from foretell.formula import matching
from foretell.formula.block import Block
from foretell.formula.grouping import GroupingFactor
from foretell.formula.rows import Rows
from foretell.tables.table import Table

if TYPE_CHECKING:
    from foretell.formula.design import Design

EFFECTS = ("fitted", "new", "zero")


class NewRows:
    """Everything is checked here, at once; blocks are built when asked for.

    A group's code is len(levels) or more if it is unseen. With `effects="zero"`, codes and z are zero.
    """

    def __init__(self, design: Design, table: Table, effects: str, sizes: bool) -> None:
        if not isinstance(effects, str) or effects not in EFFECTS:
            raise InputError(f"effects is {effects!r}; choose 'fitted', 'new' or 'zero'")
        self.table = table
        self._design = design
        self._effects = effects
        labelled = None if effects == "zero" else tuple(map(self._is_labelled, design.factors))
        needs = design.needs(labelled, sizes)
        self._screen = needs.screen
        self._screen.check_columns(table)
        self._categories = matching.encode_variables(table, needs.variables)
        usable, _ = self._screen.usable(self._rows(slice(None)))
        self.missing: Bools = np.ones(len(table), dtype=bool)
        self.missing[usable.index] = False
        matching.refuse_unseen_categories(usable, needs.variables)
        for expression in needs.calculations:
            usable.evaluate(expression)
        self._groups = [self._group_codes(factor, usable) for factor in design.factors]
        self._by = self._by_codes(usable)

    def __len__(self) -> int:
        return len(self.table)

    def _rows(self, index: slice | Ints) -> Rows:
        return Rows(self.table, index, self._design.bases, self._categories)

    def _is_labelled(self, factor: GroupingFactor) -> bool:
        return self._effects == "fitted" or all(map(self.table.has, factor.keys))

    def _group_codes(self, factor: GroupingFactor, usable: Rows) -> Ints:
        if self._effects == "zero":
            return np.zeros(len(self), dtype=np.intp)
        if not self._is_labelled(factor):
            return len(factor.known) + np.arange(len(self))
        codes = matching.encode(self.table, factor.keys, factor.known, all_new=self._effects == "new")
        if self._effects == "fitted" and len(factor.keys) == 1:
            matching.refuse_respelled(usable, factor.name, codes, factor.known)
        return codes

    def _by_codes(self, usable: Rows) -> Ints | None:
        by, known = self._design.by, self._design.by_known
        if by is None or known is None:
            return None
        codes = matching.encode(self.table, (by,), known)
        matching.refuse_unseen(usable, by, codes, known)
        return codes

    def block(self, index: slice | Ints = slice(None)) -> Block:
        """Return the rows asked for. One with a missing value is filled with zeros, and has size 1."""
        design = self._design
        fixed, *effects = design.matrices
        asked = self._rows(index if isinstance(index, slice) else np.where(index < 0, index + len(self), index))
        is_complete = ~self.missing[asked.index]
        rows = asked.where(is_complete)

        def placed(values: np.ndarray, fill: int = 0) -> np.ndarray:
            if rows is asked:
                return values
            whole = np.full((len(asked), *values.shape[1:]), fill, dtype=values.dtype, order="F")
            whole[is_complete] = values
            return whole

        offset, trials, exposure = rows.total(design.offsets), self._screen.trials, self._screen.exposure
        is_zero, entries = self._effects == "zero", fixed.build(rows)
        slots = tuple((placed(places), placed(values)) for places, values in entries.slots)
        return Block(
            entries=replace(entries, whole=placed(entries.whole), slots=slots),
            offset=None if offset is None else placed(offset),
            y=None,
            trials=None if trials is None else placed(rows.numbers(trials), 1),
            exposure=None if exposure is None else placed(rows.numbers(exposure), 1),
            weights=None,
            codes=tuple(placed(codes[rows.index]) for codes in self._groups),
            z=tuple(np.zeros((len(asked), z.width)) if is_zero else placed(z.build(rows).whole) for z in effects),
            by=None if self._by is None else placed(self._by[rows.index]),
            positions=asked.positions,
        )
