"""Many `by` groups' posteriors side by side, so that their rows are predicted and drawn together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.compound import Compound
from foretell.families import Family
from foretell.formula.block import Block
from foretell.inference.batches import join, take
from foretell.inference.posterior import Posterior
from foretell.inference.predictions.scenarios import CELLS, EVEN_AXES, Scenarios, even_points
from foretell.threads import parallel_map, slices

type Drawer = Scenarios | StackScenarios

# A stack holds no more nodes or coefficients for a group than this.
MOST_NODES, MOST_COLUMNS = 64, EVEN_AXES


@dataclass(frozen=True, eq=False)
class Stack:
    """At each of a group's weighted nodes, its coefficients are normal. Arrays start `(groups, nodes)`."""

    family: type[Family]
    weights: Floats
    own: dict[str, Floats]
    mean: Floats
    root: Floats

    @staticmethod
    def takes(posterior: Posterior) -> bool:
        """Whether a posterior has this form."""
        is_normal = posterior.state.root is not None and not posterior.layout.levels
        return is_normal and len(posterior.weights) <= MOST_NODES

    @classmethod
    def of(cls, posteriors: Sequence[Posterior]) -> Self:
        """Those with fewer nodes repeat their last, with no weight."""
        counts = np.array([len(each.weights) for each in posteriors])[:, None]
        nodes = np.arange(counts.max())
        index = np.cumsum(counts, axis=0) - counts + np.minimum(nodes, counts - 1)
        joined = join([(each.weights, each.hyper.own, each.state.mean, each.state.root) for each in posteriors])
        weights, own, mean, root = take(joined, index)
        assert root is not None
        return cls(
            posteriors[0].family,
            weights * (nodes < counts),
            {name: value[..., 0] for name, value in own.items()},
            mean,
            root,
        )

    def at(self, places: Ints) -> Stack:
        """Some of the groups."""
        return Stack(self.family, *take((self.weights, self.own, self.mean, self.root), places))

    def compound(self, block: Block) -> Compound:
        """The law of new observations, one for each group in turn."""
        x, likelihood = (
            block.x[:, None],
            self.family.given({name: value.T for name, value in self.own.items()}, block.trials),
        )
        mean = np.vecdot(x, self.mean).T + (0.0 if block.offset is None else block.offset)
        return Compound(likelihood, self.weights.T, Bell(mean, np.linalg.norm(np.vecmat(x, self.root), axis=2).T))


@dataclass(frozen=True, eq=False)
class StackScenarios:
    """Equally likely draws for rows whose groups are at `places` in the stack: random, or else an even lattice."""

    stack: Stack
    places: Ints
    size: int
    seed: int
    is_even: bool

    def map[T](self, block: Block, function: Callable[[Family, Floats, np.random.Generator], T], width: int = 1) -> T:
        """Join `function(likelihood, η, rng)` over runs of the draws. `width` is its work for each value of η."""
        stack, x, groups = self.stack, block.x, np.arange(len(self.stack.weights))
        bounds = np.cumsum(stack.weights, axis=1)[:, :-1].T

        def run(draws: slice) -> T:
            rng = np.random.default_rng([self.seed, draws.start])
            levels, errors = self._points(draws, rng)
            nodes = (levels[:, None] > bounds).sum(axis=1, dtype=np.uint8) + groups * stack.weights.shape[1]
            mean, root = (part.reshape(-1, *part.shape[2:]).take(nodes, axis=0) for part in (stack.mean, stack.root))
            coefficients = mean + np.einsum("sgpq,sgq->sgp", root, errors)
            eta = np.einsum("snp,np->sn", coefficients.take(self.places, axis=1), x)
            own = {name: value.take(nodes[:, self.places]) for name, value in stack.own.items()}
            return function(
                stack.family.given(own, block.trials), eta if block.offset is None else eta + block.offset, rng
            )

        return join(parallel_map(run, slices(self.size, CELLS // (len(block) * width + stack.root[:, 0].size))))

    def _points(self, draws: slice, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """For each draw and group, a uniform number that picks the node, and the coefficients' standard errors."""
        groups, _, columns = self.stack.mean.shape
        if not self.is_even:
            return rng.random((draws.stop - draws.start, groups)), rng.standard_normal(
                (draws.stop - draws.start, groups, columns)
            )
        # Each group goes through the shuffled lattice with a step of its own; the lattice's size is prime.
        shuffle = np.random.default_rng(self.seed)
        order, (first, step) = shuffle.permutation(self.size), shuffle.integers(1, self.size, (2, groups))
        index = order[(first + step * np.arange(draws.start, draws.stop)[:, None]) % self.size]
        levels, errors = even_points(self.size)
        return levels[index], errors[:, :columns].take(index, axis=0)
