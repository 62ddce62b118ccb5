"""The step for a regression with groups: the lead effects are eliminated, and the rest solved together."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.formula.block import Block
from foretell.inference.batches import join, take
from foretell.inference.hyper.space import Hyper
from foretell.inference.linalg import apply, covariance_root, diagonal, log_volume, product
from foretell.inference.normal.assembly import Assembly
from foretell.inference.normal.integrals import Chunk, GroupSites, chunks, group_sites
from foretell.inference.normal.problem import CELLS, Advance, Problem, Sums
from foretell.inference.normal.sites import LAPLACE, Conditional, Rule, inner_nodes
from foretell.inference.normal.state import Lead, State
from foretell.threads import parallel_map, slices

# By the number of effects in a group: the points on each axis that are enough up to each `own_width`.
OUTER_WIDTHS = (0.6, 1.0, 1.6, 2.5, 6.0)
_OUTER_NODES = {1: (5, 7, 11, 15, 25), 2: (4, 5, 7, 10, 14), 3: (3, 4, 5, 6, 8)}


@dataclass(frozen=True)
class GroupedProblem(Problem):
    """Its rows are all in memory."""

    @property
    def lead(self) -> int:
        """The lead factor's number."""
        assert self.layout.lead is not None
        return self.layout.lead

    @cached_property
    def order(self) -> Ints:
        """The rows in the order of their lead groups."""
        # NumPy sorts narrow integers by radix, in a tenth of the time.
        narrow = np.min_scalar_type(self.layout.levels[self.lead])
        return np.argsort(self.rows.whole.codes[self.lead].astype(narrow), kind="stable")

    @cached_property
    def block(self) -> Block:
        """The rows, in `order`. Every lead group has at least one, though its weight may be zero."""
        block = self.rows.whole.take(self.order)
        return replace(block, entries=block.entries.by_columns())

    @cached_property
    def assembly(self) -> Assembly:
        """What turns these rows' sites into sums."""
        return Assembly(self.layout, self.block)

    @cached_property
    def _chunks(self) -> list[Chunk]:
        return chunks(self.block, self.lead)

    def own_width(self, hyper: Hyper, state: State) -> float:
        """The sd in η that a lead group's own effects cause, in the likelihood's bends, for a fairly wide case."""
        assert state.lead is not None
        ranked = np.argsort((state.lead.root**2).sum(axis=(1, 2, 3)), kind="stable")
        node = ranked[len(ranked) * 2 // 3 :][:1]
        hyper, lead = take((hyper, replace(state.lead, coupling=None)), node)
        variance = (State(state.mean, None, lead).loadings(self.layout, self.rows.sample) ** 2).sum(axis=2)
        return float(
            np.sqrt(np.quantile(variance, 0.9)) / np.min(hyper.likelihood(self.family, self.rows.sample).bend_width())
        )

    def outer_nodes(self, hyper: Hyper, state: State) -> int:
        """Quadrature points on each axis of a lead group's effects; 0 where they are too many or are normal."""
        if self.family.normal or (counts := _OUTER_NODES.get(self.layout.widths[self.lead])) is None:
            return 0
        return counts[np.searchsorted(OUTER_WIDTHS[:-1], self.own_width(hyper, state))]

    def variational_rule(self, hyper: Hyper, state: State) -> Rule:
        if not (outer := self.outer_nodes(hyper, state)):
            return super().variational_rule(hyper, state)
        return Rule(min(-(-inner_nodes(self.widest(hyper, state, shared=True)) * 2 // 3), 6), outer)

    def sites(self, hyper: Hyper, state: State, rule: Rule) -> GroupSites:
        """Every row's site, and with `rule.outer` every lead group's conditional law."""
        points = max(rule.inner, 1) * max(rule.outer, 1) ** self.layout.widths[self.lead]
        longest = max(len(chunk.block) for chunk in self._chunks)

        def run(nodes: slice) -> GroupSites:
            part = (hyper, state) if nodes.stop - nodes.start == len(hyper) else take((hyper, state), nodes)
            if rule.inner and part[1].root is not None:
                _ = part[1].lead_covariances  # once, before the threads need it
            found = parallel_map(lambda chunk: group_sites(self.family, self.layout, *part, rule, chunk), self._chunks)
            return GroupSites.side_by_side(found)

        return join(parallel_map(run, slices(len(hyper), CELLS // (longest * points))))

    def advance(self, hyper: Hyper, state: State, rule: Rule) -> Advance:
        return self.step(hyper, state, rule, self.sites(hyper, state, rule))

    def step(self, hyper: Hyper, state: State, rule: Rule, sites: GroupSites) -> Advance:
        """`advance`, given the sites."""
        assert state.lead is not None
        lead, inverse = state.lead, hyper.precisions[self.lead]
        sums = self.assembly.dense_sums(sites)
        sums = self.with_prior(self._with_effects(sums, hyper, state, rule), state, rule)
        gradient, precision, cross = self.assembly.lead_sums(sites)
        root = covariance_root(precision + inverse[:, None])
        whitened = cross.scaled(root.mT)
        whitened.subtract_gram(sums.hessian)
        coupling = whitened.scaled(root)
        if sites.conditional is None:
            gradient = apply(root.mT, gradient - lead.mean @ inverse)
            sums.gradient[...] -= whitened.transposed_times(gradient, self.layout.size)
            moved = Lead(lead.mean + apply(root, gradient), root, coupling)
            gain = (gradient**2).sum(axis=(1, 2)) / 2
        else:
            moved = replace(_conditioned(lead, sites.conditional), coupling=coupling)
            gain = (sites.conditional.mean**2).sum(axis=(1, 2)) / 2
        if rule.inner:
            gain += (np.log(diagonal(moved.root) / diagonal(lead.root)) ** 2).sum(axis=(1, 2))
        if sites.conditional is not None:
            # The integrals hardly depend on where their nodes are, so it is the typical group that must settle.
            gain *= min(10 / lead.mean.shape[1], 1.0)
        value = sums.value + self._lead_value(hyper, state, rule, sites)
        dense = self.dense_step(replace(sums, value=value), state, rule)
        following = coupling.times((dense.proposal.mean - state.mean)[..., None])[..., 0]
        proposal = replace(dense.proposal, lead=replace(moved, mean=moved.mean - following))
        evidence = dense.evidence if rule.inner else dense.evidence + gain + log_volume(root)
        return replace(dense, gain=dense.gain + gain, evidence=evidence, proposal=proposal)

    def log_joint(self, hyper: Hyper, state: State) -> tuple[Floats, State]:
        """As for any problem, with the lead effects integrated out; the state has their conditional laws."""
        assert state.lead is not None
        rule = Rule(1, self.outer_nodes(hyper, state) or 2)
        sites = self.sites(hyper, state, rule)
        assert sites.conditional is not None
        value = sites.value + self.prior_sites(state, LAPLACE)[0].sum(axis=1)
        for factor, places in self.layout.others.items():
            value += _log_prior(hyper, factor, state.mean[:, places], None)
        return value + self._lead_value(hyper, state, rule, sites), replace(
            state, lead=_conditioned(state.lead, sites.conditional)
        )

    def _lead_value(self, hyper: Hyper, state: State, rule: Rule, sites: GroupSites) -> Floats:
        """The lead effects' share of the objective: their log prior and, beyond Laplace's rule, their entropy."""
        assert state.lead is not None
        lead = state.lead
        if not rule.inner:
            return _log_prior(hyper, self.lead, lead.mean, None)
        spread = None if state.root is None else state.lead_covariances[1]
        if sites.conditional is not None:
            # The integrals hold the prior of what is left of the effects once the dense vector is known.
            value = _log_prior(hyper, self.lead, np.zeros_like(lead.mean), spread)
            return value + sites.conditional.log_integral.sum(axis=1) + log_volume(lead.root)
        spread = product(lead.root, lead.root.mT) + (0.0 if spread is None else spread)
        return _log_prior(hyper, self.lead, lead.mean, spread) + log_volume(lead.root) + lead.mean[0].size / 2

    def _with_effects(self, sums: Sums, hyper: Hyper, state: State, rule: Rule) -> Sums:
        """Add the other factors' priors to `sums`, whose arrays are reused."""
        value = sums.value
        for factor, places in self.layout.others.items():
            blocks = (slice(None), places[:, :, None], places[:, None, :])
            effects, inverse = state.mean[:, places], hyper.precisions[factor]
            value = value + _log_prior(hyper, factor, effects, state.covariance[blocks] if rule.inner else None)
            sums.gradient[:, places] -= effects @ inverse
            sums.hessian[blocks] += inverse[:, None]
        return replace(sums, value=value)


def _log_prior(hyper: Hyper, factor: int, mean: Floats, covariance: Floats | None) -> Floats:
    """The expected log prior density of a factor's effects, `(nodes, levels, width)`."""
    scatter = mean.mT @ mean if covariance is None else mean.mT @ mean + covariance.sum(axis=1)
    return -(scatter * hyper.precisions[factor]).sum(axis=(1, 2)) / 2 - mean.shape[1] * log_volume(hyper.roots[factor])


def _conditioned(lead: Lead, law: Conditional) -> Lead:
    return Lead(lead.mean + apply(lead.root, law.mean), product(lead.root, law.root), None, law.skew)
