"""The covariance between rows' means, from formulas."""

import numpy as np
from scipy import special

from foretell.arrays import Floats, Ints
from foretell.codes import add_by_code
from foretell.distributions.regression.rules import hermite
from foretell.formula.block import Block
from foretell.inference.posterior import Posterior
from foretell.threads import slices

_MOST_TERMS = 24
_CELLS = 1 << 21


def _eta_covariance(posterior: Posterior, block: Block) -> Floats:
    state = posterior.state
    covariance = np.zeros((len(posterior.weights), len(block), len(block)))
    if state.root is not None:
        shared = state.response(posterior.layout, posterior.known(block), state.root)
        covariance += shared @ shared.mT
    for factor, loadings in posterior.own_loadings(block).items():
        covariance += (loadings @ loadings.mT) * (block.codes[factor][:, None] == block.codes[factor])
    return covariance


def mean_covariance(posterior: Posterior, block: Block) -> Floats:
    """Cov(E[Z_i | θ], E[Z_j | θ]): between the nodes' means, and within each by Mehler's series."""
    compound = posterior.compound(block)
    weights = (compound.weights * (1.0 if compound.central is None else compound.central))[:, 0]
    weights = weights / weights.sum()
    mean, spread = (np.where(weights[:, None] > 0, part, 0.0) for part in compound.node_moments())
    covariance = (mean - weights @ mean).T * weights @ (mean - weights @ mean)
    uncertain = np.flatnonzero((weights > 1e-14) & spread.any(axis=1))
    for run in slices(len(uncertain), _CELLS // len(block) ** 2) if len(uncertain) else []:
        part = posterior.at(uncertain[run])
        covariance += np.tensordot(weights[uncertain[run]], _within(part, block, spread[uncertain[run]]), 1)
    return covariance


def _within(posterior: Posterior, block: Block, variance: Floats) -> Floats:
    compound = posterior.compound(block)
    sds = np.maximum(compound.eta.sd, 1e-150)
    correlation = np.clip(_eta_covariance(posterior, block) / sds[:, :, None] / sds[:, None, :], -1, 1)
    nodes, weights = hermite(80)
    means = compound.likelihood.mean(compound.eta.at(nodes[:, None, None])) - compound.node_moments()[0]
    result, power, left = np.zeros_like(correlation), correlation.copy(), variance.copy()
    for degree in range(1, _MOST_TERMS):
        basis = weights * special.eval_hermitenorm(degree, nodes) / np.sqrt(special.factorial(degree))
        terms = np.tensordot(basis, means, 1)
        result += terms[:, :, None] * terms[:, None, :] * power
        power *= correlation
        left -= terms**2
        if (left <= 1e-7 * variance).all():
            break
    # What is left of each variance goes in the next term, so that identical rows come out exactly.
    rest = np.sqrt(np.maximum(left, 0.0))
    return result + rest[:, :, None] * rest[:, None, :] * power


def eta_sums(posterior: Posterior, block: Block, codes: Ints, count: int) -> tuple[Floats, Floats]:
    """At each node, the mean and variance of the sum of η over the rows with each code."""
    layout, state, known = posterior.layout, posterior.state, posterior.known(block)
    mean = add_by_code(state.centre(layout, known), codes, count)
    variance = np.zeros_like(mean)
    if state.root is not None:
        for run in slices(state.root.shape[2], _CELLS // mean.shape[0] // len(block)):
            variance += (add_by_code(state.response(layout, known, state.root[..., run]).mT, codes, count) ** 2).sum(
                axis=1
            )
    for factor, loadings in posterior.own_loadings(block).items():
        cells, cell = np.unique(block.codes[factor] * count + codes, return_inverse=True)
        variance += add_by_code((add_by_code(loadings.mT, cell, len(cells)) ** 2).sum(axis=1), cells % count, count)
    return mean, variance
