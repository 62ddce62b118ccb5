"""Joint draws of η for many rows: the hyperparameters' node first, then the coefficients, then each group's effect."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from foretell.arrays import Floats, Ints
from foretell.codes import split_by
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.rules import lattice, standardised
from foretell.families import Family
from foretell.formula.block import Block
from foretell.inference.batches import join, take
from foretell.inference.posterior import Posterior
from foretell.threads import parallel_map, slices

# Draws times rows that are made at once, and the most errors that come from a lattice.
CELLS = 1 << 19
EVEN_AXES = 40


@cache
def even_points(size: int) -> tuple[Floats, Floats]:
    """A lattice, as one uniform number and many standard normal errors for each point."""
    cube = lattice(size, 1 + EVEN_AXES)
    return cube[:, 0], standardised(special.ndtri(cube[:, 1:]))


@dataclass(frozen=True, eq=False)
class Scenarios:
    """Equally likely draws. `errors` are their first standard normal errors; the others come from `seed`."""

    posterior: Posterior
    nodes: Ints
    errors: Floats
    seed: int

    @staticmethod
    def random(posterior: Posterior, size: int, rng: np.random.Generator) -> Scenarios:
        """Independent draws."""
        nodes = np.searchsorted(np.cumsum(posterior.weights)[:-1], rng.random(size))
        return Scenarios(posterior, nodes, np.empty((size, 0)), int(rng.integers(2**62)))

    @staticmethod
    def even(posterior: Posterior, size: int, seed: int) -> Scenarios:
        """Draws that cover the posterior evenly, in a shuffled order; `size` is that of a lattice."""
        (levels, errors), order = even_points(size), np.random.default_rng(seed).permutation(size)
        nodes = np.searchsorted(np.cumsum(posterior.weights)[:-1], levels[order])
        used = EVEN_AXES if posterior.layout.levels else posterior.layout.size
        return Scenarios(posterior, nodes, errors[order, :used], seed)

    def map[T](self, block: Block, function: Callable[[Family, Floats, np.random.Generator], T], width: int = 1) -> T:
        """Join `function(likelihood, η, rng)` over runs of the draws. `width` is its work for each value of η."""
        posterior, order = self.posterior, np.argsort(self.nodes, kind="stable")
        labels = [np.unique(codes, return_inverse=True)[1] for codes in block.codes]

        def run(draws: slice) -> T:
            rng = np.random.default_rng([self.seed, draws.start])
            chosen = order[draws]
            likelihood = posterior.family.given(take(posterior.hyper.own, self.nodes[chosen]), block.trials)
            return function(likelihood, self._eta(block, labels, chosen, rng), rng)

        size = CELLS // (len(block) * width + posterior.layout.size)
        return take(join(parallel_map(run, slices(len(order), size))), np.argsort(order))

    def _eta(self, block: Block, labels: list[Ints], chosen: Ints, rng: np.random.Generator) -> Floats:
        if not len(chosen):
            return np.empty((0, len(block)))
        nodes, local = np.unique(self.nodes[chosen], return_inverse=True)
        posterior, supply = self.posterior.at(nodes), self.errors[chosen]
        layout, state, known = posterior.layout, posterior.state, posterior.known(block)

        def errors(count: int) -> Floats:
            nonlocal supply
            taken, supply = supply[:, :count], supply[:, count:]
            return np.hstack([taken, rng.standard_normal((len(chosen), count - taken.shape[1]))])

        eta = state.centre(layout, known)[local]
        if state.root is not None:
            shared = errors(state.root.shape[2])
            for node, draws in split_by(local):
                moves = state.root[node] @ shared[draws].T
                eta[draws] += take(state, slice(node, node + 1)).response(layout, known, moves[None])[0].T
        for factor, loadings in posterior.own_loadings(block).items():
            shape = (len(chosen), labels[factor].max() + 1, loadings.shape[2])
            own = errors(shape[1] * shape[2]).reshape(shape)[:, labels[factor]]
            if factor == layout.lead and (skew := posterior.lead_skew(block)) is not None:
                bend = Bell.skewed(np.zeros(1), np.ones(1), skew).bend
                own = Bell(np.zeros(1), np.ones(1), None if bend is None else bend[local]).at(own)
            eta += np.einsum("snq,snq->sn", loadings[local], own)
        return eta
