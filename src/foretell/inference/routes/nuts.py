"""The sampling route: nutpie's No-U-Turn sampler on the whole model, with standardised effects."""

from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from foretell.arrays import Floats
from foretell.codes import add_by_code
from foretell.formula.block import Block
from foretell.inference.chains import run_chains
from foretell.inference.hyper.space import Hyper
from foretell.inference.normal.problem import Problem, weighted
from foretell.inference.normal.sites import LAPLACE
from foretell.inference.normal.state import Lead, State
from foretell.inference.posterior import Posterior, tabulate
from foretell.inference.routes.quadrature import Nodes

_STEP = 1e-5


class _Model:
    """A position holds the whitened coefficients, the hyperparameters, and each factor's standardised effects."""

    def __init__(self, nodes: Nodes) -> None:
        self.problem, self.space = nodes.problem, nodes.space
        layout, (hyper, state) = self.problem.layout, nodes.mode
        p, axes = layout.columns, len(self.space.axes)
        self.centre, self.root = state.mean[0, :p], np.linalg.cholesky(state.covariance[0, :p, :p])
        self.shapes = list(zip(layout.levels, layout.widths, strict=True))
        effects = [levels * width for levels, width in self.shapes]
        self.parts, self.sum_parts = _runs([p, axes, *effects]), _runs([1 + 2 * axes, p, *effects])
        self.fixed, self.start = hyper, np.zeros(self.parts[-1].stop)
        self.start[p : p + axes] = hyper.points[0]
        # The hyperparameters' derivatives are central differences: the point itself, then up and down each axis.
        self.offsets = _STEP * np.vstack([np.zeros(axes), np.eye(axes), -np.eye(axes)])

    def unpack(self, positions: Floats) -> tuple[Floats, Floats, list[Floats]]:
        whitened, points, *effects = (positions[:, part] for part in self.parts)
        scores = [part.reshape(-1, *shape) for part, shape in zip(effects, self.shapes, strict=True)]
        return self.centre + whitened @ self.root.T, points, scores

    def state(self, coefficients: Floats, roots: tuple[Floats, ...], scores: list[Floats]) -> State:
        effects = [score @ root[: len(score)].mT for score, root in zip(scores, roots, strict=True)]
        others = [effects[factor].reshape(len(coefficients), -1) for factor in self.problem.layout.others]
        state = State(np.hstack([coefficients, *others]))
        if (lead := self.problem.layout.lead) is None:
            return state
        return replace(state, lead=Lead(effects[lead], np.zeros((*effects[lead].shape, effects[lead].shape[2]))))

    def __call__(self, position: Floats) -> tuple[float, Floats]:
        coefficients, point, scores = self.unpack(position[None])
        hyper = self.space.at(point + self.offsets) if point.size else self.fixed
        state = self.state(coefficients, hyper.roots, scores)
        sums = self.problem.rows.reduce(partial(_row_terms, self.problem, hyper, state))
        values, slope, *pulls = (sums[part] for part in self.sum_parts)
        values = values + self.space.log_prior(hyper.points)
        prior, prior_slope, _ = self.problem.prior_sites(state, LAPLACE)
        value = values[0] + prior.sum() - sum((score**2).sum() for score in scores) / 2
        effect_slopes = []
        for pull, (score,), root in zip(pulls, scores, hyper.roots, strict=True):
            pull = pull.reshape(score.shape)
            values += (root * (pull.T @ score)).sum(axis=(1, 2))
            effect_slopes.append((pull @ root[0] - score).ravel())
        up, down = values[1:].reshape(2, -1)
        slope = (slope + prior_slope[0] @ self.problem.prior.rows) @ self.root
        return float(value), np.concatenate([slope, (up - down) / (2 * _STEP), *effect_slopes])


def _runs(lengths: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]


def _row_terms(problem: Problem, hyper: Hyper, state: State, block: Block) -> Floats:
    """In one vector: the log likelihood at each node, then its gradients in the coefficients and the effects."""
    likelihood, y = hyper.likelihood(problem.family, block), block.outcomes
    kernel, gradient, _ = likelihood.slopes(y, state.centre(problem.layout, block))
    values = weighted(kernel + likelihood.constant(y), block).sum(axis=1)
    gradient = weighted(gradient[0], block)
    effects = zip(block.codes, block.z, problem.layout.levels, strict=True)
    pulls = [add_by_code(z.T * gradient, codes, levels).T.ravel() for codes, z, levels in effects]
    return np.concatenate([np.broadcast_to(values, len(hyper)), block.entries.added(gradient), *pulls])


def sample_posterior(nodes: Nodes, share: float, is_asked_for: bool) -> tuple[Posterior, float, str]:
    """Return the draws, their error and the evidence for it. `share` is as in `Shape`."""
    model = _Model(nodes)
    positions, error, detail = run_chains(model, model.start, share, is_asked_for)
    coefficients, points, scores = model.unpack(positions)
    hyper, weights = nodes.space.at(points), np.full(len(points), 1 / len(points))
    state, tables = model.state(coefficients, hyper.roots, scores), tabulate(nodes.space.report(hyper), weights)
    return nodes.assembled(weights, hyper, state, tables), error, detail
