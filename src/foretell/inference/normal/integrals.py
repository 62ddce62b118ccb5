"""Sites for rows that are sorted by their lead group, with each group's effects integrated by quadrature."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.regression.rules import hermite_grid
from foretell.families import Family
from foretell.formula.block import Block
from foretell.inference.batches import combine
from foretell.inference.hyper.space import Hyper
from foretell.inference.linalg import product
from foretell.inference.normal.layout import Layout
from foretell.inference.normal.problem import row_sites, weighted
from foretell.inference.normal.sites import Conditional, Rule, averaged, conditional, group_sums
from foretell.inference.normal.state import State

_CHUNK_ROWS = 12_000


@dataclass(frozen=True, slots=True)
class Chunk:
    """All the rows of a run of lead `groups`. Each group's rows begin at its entry of `starts`."""

    block: Block
    groups: slice
    starts: Ints


def chunks(block: Block, lead: int) -> list[Chunk]:
    """Cut sorted rows between groups, into runs that fit in the cache."""
    codes = block.codes[lead]
    starts = np.searchsorted(codes, np.arange(codes[-1] + 2))
    cuts = [*np.unique(codes[::_CHUNK_ROWS]), codes[-1] + 1]
    return [
        Chunk(block.take(slice(starts[first], starts[last])), slice(first, last), starts[first:last] - starts[first])
        for first, last in pairwise(cuts)
    ]


@dataclass(frozen=True, slots=True)
class GroupSites:
    """Each row's slope and curvature at each node, weights included; `value` omits what `conditional` holds."""

    value: Floats
    gradient: Floats
    curvature: Floats
    conditional: Conditional | None

    @staticmethod
    def side_by_side(parts: Sequence[GroupSites]) -> GroupSites:
        """Join the sites of consecutive chunks."""
        if len(parts) == 1:
            return parts[0]
        return combine(lambda *arrays: np.concatenate(arrays, axis=1) if arrays[0].ndim > 1 else sum(arrays), *parts)


def group_sites(
    family: type[Family], layout: Layout, hyper: Hyper, state: State, rule: Rule, chunk: Chunk
) -> GroupSites:
    """The sites of one chunk."""
    block = chunk.block
    if not rule.outer:
        value, gradient, curvature = (
            weighted(site, block) for site in row_sites(family, layout, hyper, state, rule, block)
        )
        return GroupSites(value.sum(axis=1), gradient, np.maximum(curvature, 0.0), None)
    assert state.lead is not None
    assert layout.lead is not None
    points, weights = hermite_grid(rule.outer, layout.widths[layout.lead])
    loadings = state.loadings(layout, block)
    eta = state.centre(layout, block) + (points @ loadings.reshape(-1, points.shape[1]).T).reshape(
        -1, *loadings.shape[:2]
    )
    variance = None if state.root is None else state.shared_variance(layout, block)
    value, gradient, curvature = averaged(hyper.likelihood(family, block), block.outcomes, eta, variance, rule.inner)
    mean, root = state.lead.mean[:, chunk.groups], state.lead.root[:, chunk.groups]
    logs = group_sums(weighted(value, block), chunk.starts) + log_masses(
        points, weights, mean, root, hyper, layout.lead
    )
    law, shares = conditional(points, logs)
    shares = shares.take(block.codes[layout.lead] - chunk.groups.start, axis=2)
    gradient, curvature = (weighted(np.einsum("akn,akn->kn", shares, site), block) for site in (gradient, curvature))
    # A row that pulls the wrong way could leave its group without any precision, so it adds none.
    return GroupSites(np.zeros(len(hyper)), gradient, np.maximum(curvature, 0.0), law)


def log_masses(points: Floats, weights: Floats, mean: Floats, root: Floats, hyper: Hyper, factor: int) -> Floats:
    """The log of each point's weight times the prior's kernel at `mean + root point`: `(points, nodes, groups)`."""
    whitening = hyper.whitenings[factor][:, None]
    centre, spread = product(whitening, mean[..., None]), product(whitening, root)
    scores = centre + (spread.reshape(-1, points.shape[1]) @ points.T).reshape(*mean.shape, -1)
    return np.moveaxis(np.log(weights) + ((points**2).sum(axis=1) - (scores**2).sum(axis=2)) / 2, 2, 0)
