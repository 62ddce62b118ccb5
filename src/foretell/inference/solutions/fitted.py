"""A solution that came from rows, and so can be fitted again."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple, Self

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.base import Distribution
from foretell.formula.block import Block
from foretell.inference.batches import join, take
from foretell.inference.diagnostics import Diagnostics
from foretell.inference.known import from_priors
from foretell.inference.predictions.quantities import Quantity
from foretell.inference.predictions.targets import Targets, contrasts
from foretell.inference.setup import Setup
from foretell.inference.solutions.base import Derived, Solution
from foretell.priors.coefficients import Priors
from foretell.tables.source import Source


class LeftOut(NamedTuple):
    """Each row's law and log score given the other rows. Where `risk` is over 1, a refit would be safer."""

    law: Distribution
    scores: Floats
    risk: Floats


class Counts(NamedTuple):
    """The rows that were used, and those left out for a missing value."""

    used: int
    dropped: int


@dataclass(frozen=True, eq=False)
class Fitted(Solution):
    """`priors` are those in force. They stay as they are through updates and refits."""

    priors: Priors

    @property
    @abstractmethod
    def diagnostics(self) -> Diagnostics:
        """How the worst group was computed."""

    @property
    def needs_old_rows(self) -> bool:
        """Whether `updated` must be given the earlier rows."""
        return False

    @property
    def has_mean(self) -> bool:
        """Whether the noise has a mean over most of the posterior."""
        return True

    @property
    def refit_cost(self) -> float:
        """The work of a refit, for each row, in evaluations of the likelihood."""
        return 1.0

    @abstractmethod
    def updated(self, source: Source, earlier: Source | None) -> tuple[Self, Counts]:
        """The fit to the earlier rows and those of `source`; and the counts of the latter."""

    @abstractmethod
    def refitted(self, block: Block, quickly: bool = False) -> Self:
        """The fit to those of these rows that have weight. `quickly` lets an approximation go unchecked."""

    def with_priors(self, priors: Priors, rows: Callable[[], Block], quickly: bool = False) -> Self:
        """The fit under other priors. `rows` loads the training rows, if they are needed."""
        return replace(self, priors=priors)

    def tilted(self, priors: Priors) -> Solution | None:
        """What predicts as `with_priors` would, where a refit is dear and the priors change too little to need it."""
        return None

    def score_against(self, fewer: Self, row: Block) -> float | None:
        """The log score of a `row` from the marginal likelihoods with it and without it, if that is needed.

        An approximation has no nodes far enough out to score a gross outlier directly.
        """
        return None

    @abstractmethod
    def only(self, group: int) -> Self:
        """One `by` group's fit, as a model without `by`."""

    @abstractmethod
    def left_out(self, block: Block) -> list[tuple[Ints, Callable[[], LeftOut]]]:
        """Leave out each training row: runs of the rows, each with a function that works out its result."""

    def limits(self, name: str) -> tuple[float, float]:
        low, high = super().limits(name)
        if (law := self.priors.hyper.get(name)) is None or law.law not in {"uniform", "beta"}:
            return low, high
        least, most = law.built().support()
        return max(low, float(least.min())), float(most.max())

    def before_data(self) -> Solution:
        """The parameters as the priors alone have them."""
        return Derived(self.setup, cache(partial(from_priors, self.setup, self.priors)))

    def prior_rows(self) -> tuple[Floats, Floats]:
        """The posterior mean and variance of what each of the coefficients' priors is about, for each group."""
        rows = self.priors.coefficients.rows
        block = contrasts(self.setup, rows.reshape(-1, rows.shape[2]), None, np.arange(len(rows)).repeat(rows.shape[1]))
        law = Quantity(self, Targets.of_block(block))
        return np.reshape(law.mean(), rows.shape[:2]), np.reshape(law.var(), rows.shape[:2])

    def _one_group(self, group: int) -> tuple[Setup, Priors]:
        design = replace(self.setup.design, by=None, by_known=None) if self.setup.design.by else self.setup.design
        return replace(self.setup, design=design), take(self.priors, slice(group, group + 1))


def extended[T](old: T, new: T, known: int) -> T:
    """Each group's entry: the first `known` from `old`, and those of the groups added since from `new`."""
    return join([old, take(new, slice(known, None))])


def without_by(block: Block, rows: Ints) -> Block:
    """Some rows of one `by` group, for a model without `by`."""
    return replace(block.take(rows), by=None)
