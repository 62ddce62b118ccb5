"""A model's rows and priors, as the step that improves a normal approximation to its posterior."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from foretell.arrays import Floats
from foretell.families import Family
from foretell.families.student_t import StudentT
from foretell.formula.block import Block
from foretell.formula.entries import Entries
from foretell.inference.batches import join, take
from foretell.inference.hyper.space import Hyper
from foretell.inference.linalg import covariance_root, diagonal, log_volume, newton
from foretell.inference.normal.layout import Layout
from foretell.inference.normal.sites import LAPLACE, Rule, Sites, averaged, inner_nodes
from foretell.inference.normal.state import State
from foretell.inference.rows import Rows
from foretell.priors.coefficients import CoefficientPrior
from foretell.threads import parallel_map, slices

# Nodes times rows times quadrature points that are evaluated at once.
CELLS = 1 << 16
_PRIOR_NODES = 24


@dataclass(frozen=True, slots=True)
class Sums:
    """The objective at each node, with its gradient and minus its Hessian in the dense vector."""

    value: Floats
    gradient: Floats
    hessian: Floats

    def __add__(self, other: Sums) -> Sums:
        return Sums(self.value + other.value, self.gradient + other.gradient, self.hessian + other.hessian)


@dataclass(frozen=True, slots=True)
class Advance:
    """The objective at a state, the state to try next, and the `gain` expected of it.

    `evidence` estimates the log marginal likelihood, less `Problem.constant`. `precision` is the dense vector's.
    """

    value: Floats
    gain: Floats
    evidence: Floats
    precision: Floats
    proposal: State


@dataclass(frozen=True)
class Problem:
    """A regression without groups. Its rows are only ever summed over, so they may lie anywhere."""

    family: type[Family]
    layout: Layout
    rows: Rows
    prior: CoefficientPrior

    @property
    def is_normal(self) -> bool:
        """Whether the posterior given the hyperparameters is normal, so that one step finds it."""
        return self.family.normal and not self.prior.heavy.any()

    @cached_property
    def cost(self) -> float:
        """Roughly the work of one Laplace step at one node, in evaluations of the likelihood."""
        return self.rows.count * (1 + self.rows.sample.entries.stored**2 / 100) + self.layout.size**3 / 1000

    def constant(self, hyper: Hyper) -> Floats | float:
        """The part of the log likelihood that depends on the hyperparameters alone."""
        return self.rows.reduce(partial(_constant, self.family, hyper)) if self.family.own() else 0.0

    def variational_rule(self, hyper: Hyper, state: State) -> Rule:
        """The variational rule with as many nodes as the spread of `state` needs."""
        return Rule(max(inner_nodes(self.widest(hyper, state, shared=False)), 2))

    def widest(self, hyper: Hyper, state: State, shared: bool) -> float:
        """The largest sd of a sampled row's η, in the likelihood's bends; if `shared`, without its lead effects."""
        block, middle = self.rows.sample, slice(len(state.mean) // 2, len(state.mean) // 2 + 1)
        hyper, state = take(hyper, middle), take(state, middle)
        variance = state.shared_variance(self.layout, block)
        if state.lead is not None and not shared:
            variance += (state.loadings(self.layout, block) ** 2).sum(axis=2)
        return float(np.sqrt(variance.max()) / np.min(hyper.likelihood(self.family, block).bend_width()))

    def advance(self, hyper: Hyper, state: State, rule: Rule) -> Advance:
        """Take one undamped step from `state`."""
        sums = self.rows.reduce(partial(_row_sums, self.family, self.layout, hyper, state, rule))
        return self.dense_step(self.with_prior(sums, state, rule), state, rule)

    def log_joint(self, hyper: Hyper, state: State) -> tuple[Floats, State]:
        """The log posterior density, less `constant`, at known values of the dense vector; and their state."""
        likelihood = self.rows.reduce(partial(_log_likelihood, self.family, self.layout, hyper, state))
        return likelihood + self.prior_sites(state, LAPLACE)[0].sum(axis=1), state

    def prior_sites(self, state: State, rule: Rule) -> Sites:
        """The site of each of the coefficients' priors."""
        prior, p = self.prior, self.layout.columns
        eta = state.mean[:, :p] @ prior.rows.T
        variance = ((prior.rows @ state.covariance[:, :p, :p]) * prior.rows).sum(axis=2) if rule.inner else None
        curvature = np.broadcast_to(prior.scale**-2.0, eta.shape).copy()
        gradient = (prior.location - eta) * curvature
        value = -0.5 * ((prior.location - eta) * gradient + (0.0 if variance is None else curvature * variance))
        if (heavy := prior.heavy).any():
            law = StudentT(prior.scale[heavy], prior.df[heavy])
            spread = None if variance is None else variance[:, heavy]
            sites = averaged(law, prior.location[heavy], eta[:, heavy], spread, _PRIOR_NODES)
            value[:, heavy], gradient[:, heavy], curvature[:, heavy] = sites
        return value, gradient, curvature

    @cached_property
    def _prior_precision(self) -> Floats:
        return Entries.of(self.prior.rows).gram(self.prior.scale[None] ** -2.0)

    def with_prior(self, sums: Sums, state: State, rule: Rule) -> Sums:
        """Add the coefficients' priors to `sums`, whose arrays are reused."""
        value, gradient, curvature = self.prior_sites(state, rule)
        p = self.layout.columns
        sums.gradient[:, :p] += gradient @ self.prior.rows
        is_normal = not self.prior.heavy.any()
        sums.hessian[:, :p, :p] += self._prior_precision if is_normal else Entries.of(self.prior.rows).gram(curvature)
        return replace(sums, value=sums.value + value.sum(axis=1))

    def dense_step(self, sums: Sums, state: State, rule: Rule) -> Advance:
        """Newton's step for the dense vector, and under the variational rule its new spread."""
        broken = ~np.isfinite(sums.value + sums.gradient.sum(axis=1) + diagonal(sums.hessian).sum(axis=1))
        if broken.any():
            sums.value[broken], sums.gradient[broken], sums.hessian[broken] = -np.inf, 0.0, np.eye(self.layout.size)
        if not rule.inner:
            step, half_log = newton(sums.hessian, sums.gradient)
            gain = np.vecdot(step, sums.gradient) / 2
            return Advance(sums.value, gain, sums.value + gain - half_log, sums.hessian, State(state.mean + step))
        assert state.root is not None
        root = covariance_root(sums.hessian)
        step = np.matvec(root, np.vecmat(sums.gradient, root))
        gain = np.vecdot(step, sums.gradient) / 2
        gain += (np.log(diagonal(root) / diagonal(state.root)) ** 2).sum(axis=1)
        value = sums.value + log_volume(state.root) + self.layout.size / 2
        return Advance(value, gain, value + np.minimum(gain, 10.0), sums.hessian, State(state.mean + step, root))


def weighted(values: Floats, block: Block) -> Floats:
    """Count each row as often as its weight says."""
    return values if block.weights is None else values * block.weights


def row_sites(family: type[Family], layout: Layout, hyper: Hyper, state: State, rule: Rule, block: Block) -> Sites:
    """The sites of one copy of each row, under a normal law for its η."""
    variance = state.shared_variance(layout, block) if rule.inner else None
    if variance is not None and state.lead is not None:
        variance += (state.loadings(layout, block) ** 2).sum(axis=2)
    likelihood, y, eta = hyper.likelihood(family, block), block.outcomes, state.centre(layout, block)
    value, gradient, curvature = averaged(likelihood, y, eta, variance, rule.inner)
    # A group's few rows cannot outweigh one that bends the wrong way, as all the rows together do.
    is_exposed = state.lead is not None and not rule.inner
    return value, gradient, likelihood.safe_curvature(y, eta, curvature) if is_exposed else curvature


def node_runs(nodes: int, block: Block, points: int = 1) -> list[slice]:
    """Runs of nodes short enough that the block's arrays stay in the cache."""
    return slices(nodes, CELLS // max(len(block) * max(points, 1), 1))


def _row_sums(family: type[Family], layout: Layout, hyper: Hyper, state: State, rule: Rule, block: Block) -> Sums:
    def run(nodes: slice) -> Sums:
        whole = nodes.stop - nodes.start == len(state.mean)
        part = (hyper, state) if whole else take((hyper, state), nodes)
        value, gradient, curvature = (weighted(array, block) for array in row_sites(family, layout, *part, rule, block))
        return Sums(value.sum(axis=1), block.entries.added(gradient), block.entries.gram(curvature))

    return join(parallel_map(run, node_runs(len(state.mean), block, rule.inner)))


def _log_likelihood(family: type[Family], layout: Layout, hyper: Hyper, state: State, block: Block) -> Floats:
    def run(nodes: slice) -> Floats:
        kernel = take(hyper, nodes).likelihood(family, block).kernel
        return weighted(kernel(block.outcomes, take(state, nodes).centre(layout, block)), block).sum(axis=1)

    return join(parallel_map(run, node_runs(len(state.mean), block)))


def _constant(family: type[Family], hyper: Hyper, block: Block) -> Floats:
    # Counts repeat, and the constant is often the dearest part of the likelihood.
    y, codes = np.unique(block.outcomes, return_inverse=True) if family.discrete else (block.outcomes, None)
    weights = block.repeats
    counts = weights if codes is None else np.bincount(codes, weights, len(y))
    runs = node_runs(len(hyper), block)
    return join([(take(hyper, nodes).likelihood(family, block).constant(y) * counts).sum(axis=1) for nodes in runs])
