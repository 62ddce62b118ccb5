"""Joint draws of η for many rows: the hyperparameters' node first, then the coefficients, then each group's effect."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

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

        # With many rows a run has few draws, and the next runs have the same nodes.
        @lru_cache(maxsize=4)
        def rows_at(*nodes: int) -> _Rows:
            return _Rows(posterior.at(np.array(nodes)), block, labels)

        def run(draws: slice) -> T:
            rng, chosen = np.random.default_rng([self.seed, draws.start]), order[draws]
            nodes, local = np.unique(self.nodes[chosen], return_inverse=True)
            eta = rows_at(*nodes).eta(local, self.errors[chosen], rng) if len(chosen) else np.empty((0, len(block)))
            return function(
                posterior.family.given(take(posterior.hyper.own, self.nodes[chosen]), block.trials), eta, rng
            )

        size = CELLS // (len(block) * width + posterior.layout.size)
        return take(join(parallel_map(run, slices(len(order), size))), np.argsort(order))


class _Rows:
    """What the draws of a block's η at some nodes share. Rows with one of `labels` share that factor's effect."""

    def __init__(self, posterior: Posterior, block: Block, labels: list[Ints]) -> None:
        self.posterior, self.known, self.labels = posterior, posterior.known(block), labels
        self.centre, self.loadings = posterior.state.centre(posterior.layout, self.known), posterior.own_loadings(block)
        self.bend = None
        if (skew := posterior.lead_skew(block)) is not None and (lead := posterior.layout.lead) is not None:
            firsts = np.unique(labels[lead], return_index=True)[1]
            self.bend = Bell.skewed(np.zeros(1), np.ones(1), skew[:, firsts]).bend

    def eta(self, nodes: Ints, supply: Floats, rng: np.random.Generator) -> Floats:
        """One draw for each of the sorted `nodes`. Its first errors come from its row of `supply`."""
        layout, state = self.posterior.layout, self.posterior.state

        def errors(count: int) -> Floats:
            nonlocal supply
            taken, supply = supply[:, :count], supply[:, count:]
            return np.hstack([taken, rng.standard_normal((len(nodes), count - taken.shape[1]))])

        eta = self.centre[nodes]
        if state.root is not None:
            shared = errors(state.root.shape[2])
            for node, draws in split_by(nodes):
                moves, run = state.root[node] @ shared[draws].T, slice(draws[0], draws[-1] + 1)
                eta[run] += take(state, slice(node, node + 1)).response(layout, self.known, moves[None])[0].T
        for factor, loadings in self.loadings.items():
            shape = (len(nodes), self.labels[factor].max() + 1, loadings.shape[2])
            own = errors(shape[1] * shape[2]).reshape(shape)
            if factor == layout.lead and self.bend is not None:
                own = Bell(np.zeros(1), np.ones(1), self.bend[nodes]).at(own)
            own = own.take(self.labels[factor], axis=1)
            eta += np.einsum("snq,snq->sn", loadings[nodes] if len(loadings) > 1 else loadings, own)
        return eta
