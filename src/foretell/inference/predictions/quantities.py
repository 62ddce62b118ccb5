"""Distributions that are functions of one fit's parameters, and so can be drawn together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.base import Distribution, JointSampler
from foretell.distributions.regression.compound import Compound
from foretell.distributions.regression.linked import Linked
from foretell.distributions.regression.stitched import Stitched
from foretell.distributions.views import View
from foretell.formula.block import Block
from foretell.formula.entries import Entries
from foretell.inference.batches import join, take
from foretell.inference.posterior import Posterior
from foretell.inference.predictions.scenarios import Scenarios
from foretell.inference.predictions.targets import Targets
from foretell.tables.stacking import concat_tables

if TYPE_CHECKING:
    from foretell.inference.solutions.base import Solution


class Quantity(View):
    """One value for each of `targets`. As it stands, that value is the row's η."""

    def __init__(self, solution: Solution, targets: Targets) -> None:
        self.solution, self.targets = solution, targets

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.targets),)

    @property
    def discrete(self) -> bool:
        return False

    @cached_property
    def marginal(self) -> Stitched:  # type: ignore[override]
        return Stitched(len(self), self.discrete, self.solution.parts(self.targets, self._block_law))

    def _block_law(self, block: Block) -> Distribution:
        return self._of_compound(self.solution.compound(block))

    def _of_compound(self, compound: Compound) -> Distribution:
        return Linked(compound.weights, compound.eta)

    def _drawn(self, posterior: Posterior, nodes: Ints, block: Block, eta: Floats, rng: np.random.Generator) -> Floats:
        """The values, given each draw's node and η."""
        return eta

    def _take(self, index: Ints) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update({name: value for name, value in vars(self).items() if name in self._KEPT})
        twin.targets = self.targets.take(index)
        return twin

    _KEPT: tuple[str, ...] = ("solution",)

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        return draw_together([self], size, rng)[0]

    def _joint(self, other: Distribution) -> JointSampler | None:
        if not isinstance(other, Quantity) or other.solution is not self.solution:
            return None
        if self.solution.setup.groups > 1 and not np.isin(self.targets.by(), other.targets.by()).any():
            return None
        return draw_together


class Mean(Quantity):
    """E[Z | θ] for each row."""

    def _of_compound(self, compound: Compound) -> Distribution:
        likelihood = compound.likelihood
        scale = np.maximum(likelihood.scale(), 1e-300)
        return Linked(compound.weights, compound.eta, compound.central, likelihood.link, scale)

    def _drawn(self, posterior: Posterior, nodes: Ints, block: Block, eta: Floats, rng: np.random.Generator) -> Floats:
        return posterior.family.given(take(posterior.hyper.own, nodes), block.trials).mean(eta)


class Hyperparameter(Quantity):
    """A family's own parameter, an sd or a correlation; `targets` gives only the `by` groups."""

    _KEPT = ("solution", "name")

    def __init__(self, solution: Solution, targets: Targets, name: str) -> None:
        super().__init__(solution, targets)
        self.name = name

    def _block_law(self, block: Block) -> Distribution:
        return self.solution.hyperparameter(self.name, block.groups)

    def _drawn(self, posterior: Posterior, nodes: Ints, block: Block, eta: Floats, rng: np.random.Generator) -> Floats:
        return self._limited(posterior.hyperparameter_draws(self.name, nodes, rng)[:, None])

    def _limited(self, values: Floats) -> Floats:
        """A table's tails go on past the bounds of a prior."""
        return np.clip(values, *self.solution.limits(self.name))

    def _support(self) -> tuple[Floats, Floats]:
        low, high = super()._support()
        return self._limited(low), self._limited(high)

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        return self._limited(super()._quantile(q, upper))

    def _interval(self, level: float) -> tuple[Floats, Floats]:
        lower, upper = super()._interval(level)
        return self._limited(lower), self._limited(upper)


def draw_together(quantities: Sequence[Quantity], size: int, rng: np.random.Generator) -> list[Floats]:
    """Draws of each quantity, `(size, rows)`, that share their θ."""
    solution, blocks = quantities[0].solution, [quantity.targets.block() for quantity in quantities]
    whole = _joined(solution, [quantity.targets for quantity in quantities], blocks)
    starts = np.cumsum([0, *map(len, blocks)])
    present = ~np.concatenate([quantity.targets.missing for quantity in quantities])
    results = [np.full((size, len(block)), np.nan) for block in blocks]
    for rows, posterior in solution.pieces(whole, np.flatnonzero(present)):
        scenarios = Scenarios.random(posterior, size, rng)
        eta = scenarios.map(whole.take(rows), lambda _, eta, __: eta)
        for quantity, block, start, result in zip(quantities, blocks, starts, results, strict=False):
            own = slice(*np.searchsorted(rows, [start, start + len(block)]))
            if len(local := rows[own] - start):
                result[:, local] = quantity._drawn(posterior, scenarios.nodes, block.take(local), eta[:, own], rng)
    return results


def _joined(solution: Solution, targets: Sequence[Targets], blocks: Sequence[Block]) -> Block:
    """All the rows, with what their η needs. An unseen label is one group wherever it occurs."""
    if len(blocks) == 1:
        return blocks[0]
    blank = {"y": None, "trials": None, "exposure": None, "weights": None}
    offsets = [np.zeros(len(block)) if block.offset is None else block.offset for block in blocks]
    if len({len(block.entries.slots) for block in blocks}) > 1:
        blocks = [replace(block, entries=Entries.of(block.x)) for block in blocks]
    whole = join([replace(block, offset=offset, **blank) for block, offset in zip(blocks, offsets, strict=True)])  # type: ignore[arg-type]
    first, setup = targets[0], solution.setup
    if not whole.codes or all(each.build is first.build for each in targets):
        return whole
    tables = [
        each.table.take(each.index) for each in targets if each.table is not None and each.effects == first.effects
    ]
    if len(tables) == len(targets):
        return replace(whole, codes=Targets.of_table(setup, concat_tables(tables), first.effects).block().codes)
    source = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
    pairs = zip(whole.codes, setup.layout.levels, strict=True)
    return replace(
        whole, codes=tuple(codes + (codes >= levels) * source * (codes.max() + 1) for codes, levels in pairs)
    )
