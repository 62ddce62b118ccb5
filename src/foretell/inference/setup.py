"""A model before it meets its rows: the design, the family, the stated priors and the route asked for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foretell.arrays import Floats
from foretell.errors import InputError
from foretell.families import FAMILIES, Family
from foretell.formula.block import Block
from foretell.formula.design import Design
from foretell.inference.coordinates import Coordinates, coordinates, effect_basis
from foretell.inference.hyper.names import cor_names, sd_names
from foretell.inference.normal.layout import Layout
from foretell.priors.stated import Names, coefficient_names, find
from foretell.tables.table import Table


@dataclass(frozen=True, eq=False)
class Setup:
    """`stated` holds the user's priors as text."""

    design: Design
    family_name: str
    stated: dict[str, str]
    method: str

    @property
    def family(self) -> type[Family]:
        """The likelihood."""
        return FAMILIES[self.family_name]

    @property
    def groups(self) -> int:
        """The number of `by` groups; 1 without `by`."""
        return 1 if self.design.by_levels is None else len(self.design.by_levels)

    @cached_property
    def coordinates(self) -> Coordinates:
        """The coefficients that are not fixed, as inference sees them."""
        return coordinates(self.design, self.stated)

    @cached_property
    def effect_bases(self) -> tuple[Floats, ...]:
        """For each factor, the matrix from its centred effects to the raw ones."""
        return tuple(effect_basis(factor, self.stated) for factor in self.design.factors)

    @property
    def effect_sizes(self) -> list[Floats]:
        """For each factor, the root mean square of each effect's column, or 1 for a column of zeros."""
        pairs = zip(self.design.factors, self.effect_bases, strict=True)
        sizes = (np.hypot(factor.sds, factor.means @ basis) for factor, basis in pairs)
        return [np.where(size > 0, size, 1.0) for size in sizes]

    @cached_property
    def layout(self) -> Layout:
        """Where each coefficient and effect sits."""
        factors = self.design.factors
        levels, widths = tuple(len(f.levels) for f in factors), tuple(len(f.columns) for f in factors)
        return Layout(len(self.coordinates.names), levels, widths)

    @property
    def stored(self) -> int:
        """How many numbers a prepared row has for the coefficients."""
        return self.design.matrices[0].stored if self.coordinates.basis is None else self.layout.columns

    @property
    def conjugate_name(self) -> str | None:
        """The name of the parameter whose conjugate prior this formula could take."""
        design = self.design
        is_plain = design.names == ("Intercept",) and not design.factors and not design.offsets
        return self.family.conjugate if is_plain else None

    @property
    def is_conjugate(self) -> bool:
        """Whether this is `y ~ 1` with a beta or gamma prior."""
        return self.conjugate_name is not None and find(self.stated, coefficient_names("Intercept")) is None

    def prior_names(self) -> list[Names]:
        """For each parameter, the names under which its prior may be stated."""
        names = [*map(coefficient_names, self.design.names), *((name,) for name in self.family.own())]
        for factor in self.design.factors:
            names += [sd_names(factor, column) for column in factor.columns]
            names += [cor_names(factor) for term in factor.terms if len(term) > 1]
        return [*names, (self.conjugate_name,)] if self.is_conjugate and self.conjugate_name else names

    def prepare(self, block: Block) -> Block:
        """Put the exposure and any fixed coefficients into the offset, and centre the effects' columns."""
        x, offset = self.coordinates.split(block.entries)
        parts = [part for part in (block.offset, offset) if part is not None]
        if block.exposure is not None:
            parts.append(np.log(block.exposure))
        z = tuple(z if len(basis) == 1 else z @ basis for z, basis in zip(block.z, self.effect_bases, strict=True))
        return replace(block, entries=x, offset=sum(parts[1:], parts[0]) if parts else None, z=z)

    def training(self, block: Block, table: Table) -> Block:
        """`prepare` training rows, whose outcomes must suit the family."""
        assert block.y is not None
        for broken, rule in self.family.faults(block.y, block.trials):
            if broken.any():
                row = int(np.argmax(broken))
                trials = "" if block.trials is None else f" of {block.trials[row]:.15g} trials"
                raise InputError(
                    f"column {self.design.outcome!r} has {block.y[row]:.15g}{trials} in "
                    f"{table.place(block.positions[row])}; for family {self.family_name!r} {rule}, "
                    "so fix the row or choose another family"
                )
        return self.prepare(block)
