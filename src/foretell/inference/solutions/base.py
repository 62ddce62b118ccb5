"""What every kind of fitted model can do, and how it does so from one `Posterior` for each `by` group."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from foretell.arrays import Bools, Floats, Ints
from foretell.codes import split_by
from foretell.distributions.base import Distribution
from foretell.distributions.predictive import Predictive
from foretell.distributions.regression.blend import BLOCK
from foretell.distributions.regression.compound import Compound
from foretell.distributions.regression.stitched import Part, Stitched
from foretell.formula.block import Block
from foretell.inference.hyper.names import reported_names
from foretell.inference.known import plugged_in
from foretell.inference.posterior import Posterior, hyper_law, hyper_link
from foretell.inference.predictions.observations import Observations
from foretell.inference.predictions.quantities import Hyperparameter, Mean, Quantity, draw_together
from foretell.inference.predictions.scenarios import Scenarios
from foretell.inference.predictions.stacks import MOST_COLUMNS, Drawer, Stack, StackScenarios
from foretell.inference.predictions.targets import Targets, blank_rows, coefficient_rows
from foretell.inference.setup import Setup

# Groups are drawn in stacks from this many, and a stack's roots have no more entries than this at a node.
_MANY_GROUPS, _STACKED_CELLS = 8, 40_000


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

    @property
    def _can_stack(self) -> bool:
        return self.setup.groups > 1 and 0 < self.setup.layout.columns <= MOST_COLUMNS

    def is_stacked(self, groups: Ints) -> Bools:
        """Which of these `by` groups `stack` takes."""
        return np.zeros(len(groups), dtype=bool)

    def stack(self, groups: Ints) -> Stack:
        """These groups' parameters, side by side."""
        raise NotImplementedError

    def scenarios(self, block: Block, size: int, rng: np.random.Generator | None) -> Iterator[tuple[Ints, Drawer]]:
        """Sets of a block's rows that are independent of each other, each with `size` draws: even without `rng`."""
        groups, seeds = block.groups, count() if rng is None else (int(rng.integers(2**62)) for _ in count())
        is_stacked = self.is_stacked(groups) & (len(np.unique(groups)) >= _MANY_GROUPS)
        for rows, posterior in self.pieces(block, np.flatnonzero(~is_stacked)):
            yield (
                rows,
                Scenarios.even(posterior, size, next(seeds)) if rng is None else Scenarios.random(posterior, size, rng),
            )
        stacked = np.flatnonzero(is_stacked)
        for _, run in split_by(groups[stacked] // (_STACKED_CELLS // (16 + self.setup.layout.columns**2) or 1)):
            distinct, places = np.unique(groups[stacked[run]], return_inverse=True)
            yield stacked[run], StackScenarios(self.stack(distinct), places, size, next(seeds), is_even=rng is None)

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
        columns, nodes = self.setup.stored, min(len(self.posterior(group).weights), 256)
        return nodes + columns // 16 + self._can_stack * nodes * columns**2 // 64

    def compound(self, block: Block) -> Compound:
        """The law of new observations for one of the `parts`, as a mixture."""
        posterior = self.posterior(int(block.groups[0]))
        return posterior.thinned(posterior.compound(block))

    def marginals(self, block: Block) -> Distribution:
        """The same law, in whatever form is quickest."""
        return self.compound(block)

    def hyperparameter(self, name: str, groups: Ints) -> Distribution:
        """A hyperparameter's law, for one of the `parts`."""
        distinct, places = np.unique(groups, return_inverse=True)
        tables = np.column_stack([self.posterior(group).tables[name] for group in distinct.tolist()])
        return hyper_law(name, tables)._take(places)

    def limits(self, name: str) -> tuple[float, float]:
        """The least and greatest value that a hyperparameter's prior allows."""
        return hyper_link(name).bounds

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
        setup, columns = self.setup, len(self.setup.design.names)
        sets: list[tuple[tuple[str, ...], Distribution]] = []
        if columns:
            sets.append((self.names[:columns], Quantity(self, coefficient_rows(setup, np.arange(columns)))))
        return sets + [((name,), Hyperparameter(self, blank_rows(setup), name)) for name in self.names[columns:]]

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
