"""What every kind of fitted model can do, and how it does so from one `Posterior` for each `by` group."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import split_by
from foretell.distributions.base import Distribution
from foretell.distributions.predictive import Predictive
from foretell.distributions.regression.blend import BLOCK
from foretell.distributions.regression.compound import Compound
from foretell.distributions.regression.stitched import Part, Stitched
from foretell.formula.block import Block
from foretell.inference.hyper.names import reported_names
from foretell.inference.known import plugged_in
from foretell.inference.posterior import Posterior
from foretell.inference.predictions.observations import Observations
from foretell.inference.predictions.quantities import Hyperparameter, Mean, Quantity, draw_together
from foretell.inference.predictions.targets import Targets, blank_rows, coefficient_rows
from foretell.inference.setup import Setup


@dataclass(frozen=True, eq=False)
class Solution(ABC):
    """A law for a model's parameters. Blocks given to it come from `Setup.prepare`."""

    setup: Setup

    @abstractmethod
    def posterior(self, group: int) -> Posterior:
        """One `by` group's parameters."""

    def pieces(self, block: Block, rows: Ints) -> list[tuple[Ints, Posterior]]:
        """Some rows of a block, split by their `by` group, each part with its posterior."""
        return [(rows[part], self.posterior(group)) for group, part in split_by(block.groups[rows])]

    def parts(self, targets: Targets, law: Callable[[Block], Distribution]) -> list[Part]:
        """Cut the complete rows into blocks that `compound` takes, each with a builder of its `law`."""
        rows = np.flatnonzero(~targets.missing)
        groups = split_by(self._together(targets.by()[rows])) if self.setup.groups > 1 else [(0, slice(None))]

        def build(index: Ints) -> Distribution:
            return law(targets.block(index))

        return [
            part for group, own in groups for part in Stitched.blocks(rows[own], build, self._nodes(group), 2 * BLOCK)
        ]

    def _together(self, groups: Ints) -> Ints:
        """For each of `groups`, one group that stands for all those whose rows `compound` can take at once."""
        return groups

    def _nodes(self, group: int) -> int:
        """About how many numbers a row of this group takes."""
        columns = self.setup.layout.columns
        return min(len(self.posterior(group).weights), 256) + columns // 16 + (self.setup.groups > 1) * columns**2 // 64

    def compound(self, block: Block) -> Compound:
        """The law of new observations for one of the `parts`, as a mixture."""
        posterior = self.posterior(int(block.groups[0]))
        return posterior.thinned(posterior.compound(block))

    def marginals(self, block: Block) -> Distribution:
        """The same law, in whatever form is quickest."""
        return self.compound(block)

    def hyperparameter(self, name: str, groups: Ints) -> Distribution:
        """A hyperparameter's law, for one of the `parts`."""
        return self.posterior(int(groups[0])).hyperparameter(name)._take(np.zeros(len(groups), dtype=np.intp))

    def predictive(self, targets: Targets) -> Predictive:
        """The law of new observations."""
        return Observations(self, targets)

    def means(self, targets: Targets) -> Distribution:
        """The law of their conditional means."""
        return Mean(self, targets)

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters that a summary shows: the coefficients, then the hyperparameters."""
        return (*self.setup.design.names, *reported_names(self.setup.family.own(), self.setup.design.factors))

    def parameters(self) -> list[tuple[tuple[str, ...], Distribution]]:
        """The parameters in sets. A set's law has a row for each `by` group and each name, group by group."""
        setup, count = self.setup, len(self.setup.design.names)
        sets: list[tuple[tuple[str, ...], Distribution]] = []
        if count:
            sets.append((self.names[:count], Quantity(self, coefficient_rows(setup, np.arange(count)))))
        return sets + [((name,), Hyperparameter(self, blank_rows(setup), name)) for name in self.names[count:]]

    def draws(self, size: int, rng: np.random.Generator, block: Block | None = None) -> list[Floats]:
        """Joint draws of each set of `parameters` and then, given a block, of its rows' η."""
        laws: list[Any] = [law for _, law in self.parameters()]
        return draw_together(laws if block is None else [*laws, Quantity(self, Targets.of_block(block))], size, rng)

    def plugged_in(self, at: Any) -> Solution:
        """The parameters fixed at their means, or `at` the values given."""
        return Derived(self.setup, plugged_in(self.setup, self.posterior, at))


@dataclass(frozen=True, eq=False)
class Derived(Solution):
    """Parameters whose law is made on demand, such as a prior or a plug-in."""

    make: Callable[[int], Posterior]

    def posterior(self, group: int) -> Posterior:
        return self.make(group)
