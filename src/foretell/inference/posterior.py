"""A posterior as weighted nodes, each with its hyperparameters and a law for the coefficients and effects."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.base import Distribution
from foretell.distributions.point_mass import PointMass
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.compound import Compound
from foretell.distributions.regression.links import LOG, Link, onto
from foretell.distributions.regression.thinning import stratify, thin
from foretell.distributions.tabulated import Tabulated, quantile_table
from foretell.families import FAMILIES, Family
from foretell.formula.block import Block
from foretell.inference.batches import take
from foretell.inference.hyper.space import Hyper
from foretell.inference.linalg import apply, diagonal
from foretell.inference.normal.layout import Layout
from foretell.inference.normal.state import State

# A posterior with more nodes than this is thinned, row by row, before it predicts.
_MOST_NODES = 300
_REMOTE = 5e-5


@dataclass(frozen=True, eq=False)
class Posterior:
    """`reported` holds each hyperparameter's value at the nodes, and `tables` its quantiles on its link's scale."""

    family_name: str
    layout: Layout
    weights: Floats
    hyper: Hyper
    state: State
    reported: dict[str, Floats]
    tables: dict[str, Floats]

    @property
    def family(self) -> type[Family]:
        """The likelihood."""
        return FAMILIES[self.family_name]

    def hyperparameter_draws(self, name: str, nodes: Ints, rng: np.random.Generator) -> Floats:
        """A value for each of `nodes`, from the slice of the marginal law that the node stands for."""
        _, codes = np.unique(self.reported[name], return_inverse=True)
        shares = np.bincount(codes, self.weights)
        levels = np.cumsum(shares)[codes[nodes]] - shares[codes[nodes]] * rng.random(len(nodes))
        return np.asarray(hyper_law(name, self.tables[name][:, None]).ppf(np.clip(levels, 1e-12, 1 - 1e-12)))

    def at(self, nodes: Ints) -> Posterior:
        """Some of the nodes."""
        weights, hyper, state, reported = take((self.weights, self.hyper, self.state, self.reported), nodes)
        return replace(self, weights=weights / weights.sum(), hyper=hyper, state=state, reported=reported)

    def trimmed(self) -> Posterior:
        """The nodes that carry any weight."""
        return self if self.weights.min() > 1e-10 else self.at(np.flatnonzero(self.weights > 1e-10))

    def known(self, block: Block) -> Block:
        """The block without the effects of its unseen groups."""
        seen = [codes < levels for codes, levels in zip(block.codes, self.layout.levels, strict=True)]
        if all(flags.all() for flags in seen):
            return block
        codes = tuple(codes * flags for codes, flags in zip(block.codes, seen, strict=True))
        return replace(block, codes=codes, z=tuple(z * flags[:, None] for z, flags in zip(block.z, seen, strict=True)))

    def unseen(self, block: Block) -> Block:
        """The block with each of its groups made a new one."""
        return replace(block, codes=tuple(map(np.add, block.codes, self.layout.levels, strict=True)))

    def own_loadings(self, block: Block) -> dict[int, Floats]:
        """By factor, how η moves with the standard errors that belong to the row's label alone."""
        result = {}
        for factor, (codes, z) in enumerate(zip(block.codes, block.z, strict=True)):
            unseen = codes >= self.layout.levels[factor]
            is_lead = factor == self.layout.lead
            if unseen.any() or is_lead:
                loadings = self.state.loadings(self.layout, self.known(block)) if is_lead else 0.0
                fresh = apply(self.hyper.roots[factor].mT[:, None], z * unseen[:, None]) if unseen.any() else 0.0
                result[factor] = np.add(loadings, fresh)
        return result

    def lead_skew(self, block: Block) -> Floats | None:
        """The skewness of those errors for the lead factor, if they have any."""
        if self.state.lead is None or self.state.lead.skew is None or self.layout.lead is None:
            return None
        codes = block.codes[self.layout.lead]
        seen = codes < self.layout.levels[self.layout.lead]
        return self.state.lead.skew[:, codes * seen] * seen[:, None]

    def eta(self, block: Block) -> Bell:
        """The law of each row's η at each node."""
        known, own = self.known(block), self.own_loadings(block)
        variance = self.state.shared_variance(self.layout, known)
        for loadings in own.values():
            variance += np.einsum("knq,knq->kn", loadings, loadings)
        skew = self.lead_skew(block)
        if skew is not None and self.layout.lead is not None:
            loadings = own[self.layout.lead]
            skew = (loadings * loadings * loadings * skew).sum(axis=2) / (variance * np.sqrt(variance) + 1e-300)
        return Bell.skewed(self.state.centre(self.layout, known), np.sqrt(variance), skew)

    def compound(self, block: Block) -> Compound:
        """The law of new observations, with one component for each node."""
        return Compound(
            self.hyper.likelihood(self.family, block), self.weights[:, None], self.eta(block), self._central
        )

    def thinned(self, compound: Compound) -> Compound:
        """A mixture over these nodes, with few enough components to be quick."""
        return thin(compound, self.strata) if len(self.weights) > _MOST_NODES else compound

    @cached_property
    def scales(self) -> list[Floats]:
        """At each node, the family's own parameters, then the effects' sds from the least certain down."""
        sds = [sd for root in self.hyper.roots for sd in np.sqrt(diagonal(root @ root.mT)).T]
        return [*(value[:, 0] for value in self.hyper.own.values()), *sorted(sds, key=lambda sd: -np.log(sd).std())]

    @cached_property
    def strata(self) -> Ints:
        """Nodes whose hyperparameters are alike."""
        return stratify(self.scales, self.weights)

    @cached_property
    def _central(self) -> Floats | None:
        """Under a log link the remote tail of a scale can make a moment infinite, so moments leave it out."""
        if self.family.link is not LOG or not (self.family.normal or self.layout.levels):
            return None
        inside = np.ones(len(self.weights), dtype=bool)
        for scale in self.scales:
            _, codes = np.unique(scale, return_inverse=True)
            inside &= central(np.bincount(codes, self.weights))[codes]
        return inside[:, None].astype(float)


def central(weights: Floats) -> np.ndarray:
    """Which of some ordered nodes reach into the central 99.99% of their weight."""
    below = np.cumsum(weights, axis=0)
    return (below > _REMOTE) & (below - weights < 1 - _REMOTE)


def hyper_link(name: str) -> Link:
    """The link on whose scale a hyperparameter's quantiles are kept."""
    return onto(-1.0, 1.0) if name.startswith("cor[") else LOG


def hyper_law(name: str, tables: Floats) -> Distribution:
    """A hyperparameter's marginal law, with a row for each column of quantiles."""
    link = hyper_link(name)
    return PointMass(link.mean(tables[0])) if np.ptp(tables, axis=0).max() < 1e-13 else Tabulated(tables, link=link)


def tabulate(values: dict[str, Floats], weights: Floats) -> dict[str, Floats]:
    """Quantile tables from weighted values of the hyperparameters."""
    return {
        name: quantile_table(np.clip(hyper_link(name).eta(value), -700, 700)[:, None], weights)[:, 0]
        for name, value in values.items()
    }
