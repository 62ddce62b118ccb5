"""A model's checks, which share its training rows and its leave-one-out."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from foretell.checks.folds import column_for
from foretell.checks.holdout import Holdout
from foretell.distributions.base import quiet
from foretell.errors import InputError
from foretell.inference.solutions.fitted import Fitted
from foretell.scores.validation import Validation
from foretell.tables.source import Source

if TYPE_CHECKING:
    from foretell.checks.findings import Finding


class Checks:
    """The columns that the model uses are loaded once."""

    def __init__(self, fitted: Fitted, source: Source) -> None:
        self._fitted, self._source = fitted, source
        self._table = source.collect(fitted.setup.design.columns)

    @cached_property
    @quiet
    def holdout(self) -> Holdout:
        """The fit with its prepared rows."""
        setup, table = self._fitted.setup, self._table
        return Holdout(self._fitted, setup.training(setup.design.block(table), table), len(table))

    @cached_property
    def each_row(self) -> Validation:
        """Leave-one-out."""
        return self.holdout.each_row()

    def each_group(self, name: str) -> Validation:
        """Leave out each group of a grouping factor, or of any column."""
        block, factors = self.holdout.block, [factor.name for factor in self._fitted.setup.design.factors]
        if name == self._fitted.setup.design.by:
            raise InputError(f"with by, no group says anything about another; to predict a new one use (1 | {name})")
        if name in factors and block.codes[factors.index(name)].any():
            return self.holdout.each_group(block.codes[factors.index(name)])
        return self.holdout.each_group(column_for(self._source.collect([name]), block.positions, name, is_time=False))

    def from_the_past(self, name: str) -> Validation:
        """Predict later rows from earlier ones."""
        return self.holdout.from_the_past(
            column_for(self._source.collect([name]), self.holdout.block.positions, name, is_time=True)
        )

    def findings(self) -> list[Finding]:
        """What the left-out predictions and the priors show to be wrong."""
        from foretell.checks.findings import Evidence, find
        from foretell.checks.prior_checks import prior_findings

        setup, table, holdout = self._fitted.setup, self._table, self.holdout
        design, block = setup.design, holdout.block
        groups = {f.name: holdout.placed(codes, 0) for f, codes in zip(design.factors, block.codes, strict=True)}
        if design.by is not None and block.by is not None:
            groups[design.by] = holdout.placed(block.by, 0)
        numeric = {name: table.numbers(name) for name in design.predictors if name in design.screen.numeric}
        evidence = Evidence(self.each_row, numeric, groups, setup.family.advice, table.place)
        # Residuals that are only rounding error have nothing to show.
        some = self.each_row.predictive[block.positions[:3]]
        is_exact = (
            not some.discrete and (np.subtract(*some.interval(0.5)[::-1]) < 1e-8 * np.abs(block.outcomes).max()).all()
        )
        return [*([] if is_exact else find(evidence)), *prior_findings(self._fitted, block)]
