"""The rows that a fitted model is asked about. Coefficients and group effects are asked for as rows too."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from foretell.arrays import Bools, Floats, Ints
from foretell.codes import as_run
from foretell.errors import InputError
from foretell.formula.block import Block
from foretell.formula.entries import Entries
from foretell.inference.setup import Setup
from foretell.tables.table import Table
from foretell.threads import slices


@dataclass(frozen=True, eq=False)
class Targets:
    """The rows at `index` of what `build` makes. Rows that come from a `table` remember it."""

    build: Callable[[Ints], Block]
    index: Ints
    missing: Bools
    table: Table | None = None
    effects: str = "fitted"

    @staticmethod
    def of_table(setup: Setup, table: Table, effects: str) -> Targets:
        """New rows, which are checked at once."""
        absent = [key for factor in setup.design.factors for key in factor.keys if not table.has(key)]
        if absent and effects == "fitted":
            raise InputError(
                f"the new rows have no column {absent[0]!r}; add it, or predict for a new group with effects='new', "
                f"or for an average one with effects='zero'{table.hint}"
            )
        rows = setup.design.new_rows(table, effects)

        def build(index: Ints) -> Block:
            return setup.prepare(rows.block(as_run(index)))

        return Targets(build, np.arange(len(rows)), rows.missing, table, effects)

    @staticmethod
    def of_block(block: Block) -> Targets:
        """Rows that are prepared already."""
        return Targets(block.take, np.arange(len(block)), np.zeros(len(block), dtype=bool))

    def __len__(self) -> int:
        return len(self.index)

    def take(self, index: Ints) -> Targets:
        """Some of the rows."""
        return replace(self, index=self.index[index], missing=self.missing[index])

    def block(self, index: Ints | slice = slice(None)) -> Block:
        """These rows as arrays."""
        return self.build(self.index[as_run(index) if isinstance(index, np.ndarray) else index])

    def column(self, name: str) -> np.ndarray:
        """These rows' values in a column of their table."""
        assert self.table is not None
        return self.table.values(name)[self.index]

    def by(self) -> Ints:
        """Each row's `by` group."""
        return np.concatenate([self.block(run).groups for run in slices(len(self), 1 << 16)])


def contrasts(setup: Setup, x: Floats, offset: Floats | None, by: Ints) -> Block:
    """Rows whose η is `offset + x @ coefficients`, with no group effects."""
    codes = tuple(np.zeros(len(x), dtype=np.intp) for _ in setup.layout.levels)
    z = tuple(np.zeros((len(x), width)) for width in setup.layout.widths)
    return Block(
        Entries.of(x), offset, None, None, None, None, codes, z, by if setup.design.by else None, np.arange(len(x))
    )


def coefficient_rows(setup: Setup, columns: Ints) -> Targets:
    """One row for each `by` group and each of these raw coefficients, group by group."""
    coordinates, count = setup.coordinates, setup.groups * len(columns)

    def build(index: Ints) -> Block:
        by, which = np.divmod(index, len(columns))
        return contrasts(setup, coordinates.to_raw[columns[which]], coordinates.raw_origin[columns[which]], by)

    return Targets(build, np.arange(count), np.zeros(count, dtype=bool))


def effect_rows(setup: Setup, factor: int, levels: Ints, by: Ints) -> Targets:
    """One row for each raw effect of each of these levels of a factor, level by level."""
    basis = setup.effect_bases[factor]
    count = len(levels) * len(basis)

    def build(index: Ints) -> Block:
        place, column = np.divmod(index, len(basis))
        block = contrasts(setup, np.zeros((len(index), setup.layout.columns)), None, by[place])
        block.codes[factor][:], block.z[factor][:] = levels[place], basis[column]
        return block

    return Targets(build, np.arange(count), np.zeros(count, dtype=bool))


def blank_rows(setup: Setup) -> Targets:
    """One row for each `by` group, whose η is zero."""
    groups = np.arange(setup.groups)
    return Targets.of_block(contrasts(setup, np.zeros((len(groups), setup.layout.columns)), None, groups))
