"""How far a normal approximation is from the posterior, as the largest error in a predictive cdf."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from foretell.arrays import Floats
from foretell.distributions.gaps import gaps_from
from foretell.families import Family
from foretell.formula.block import Block
from foretell.inference.hyper.space import Hyper
from foretell.inference.moments import Survey
from foretell.inference.normal.grouped import OUTER_WIDTHS, GroupedProblem
from foretell.inference.normal.layout import Layout
from foretell.inference.normal.problem import weighted
from foretell.inference.normal.state import State
from foretell.inference.posterior import Posterior
from foretell.inference.routes.quadrature import Nodes

# The largest change in a normal cdf per unit of shift, skewness, excess kurtosis and relative variance.
_PER_SHIFT, _PER_SKEW, _PER_KURTOSIS, _PER_VARIANCE = 0.4, 0.067, 0.023, 0.121
# Skew in many effects at once biases their variance, and with it every prediction for a new group.
_PER_EFFECT_SKEW = 0.08
_PROBES, _SPREAD = 12, 0.03
# New rows may lie further out than the training rows, so the parameters' share of their sd is at least this.
_LEAST_SHARE = 0.15
_LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


@dataclass(frozen=True, slots=True)
class Shape:
    """The `error` in predictions; the largest `skew` of a coefficient; the parameters' `share` of a predictive sd."""

    error: float
    skew: float
    share: float


def laplace_bound(nodes: Nodes, survey: Survey) -> float:
    """A bound on the error of Laplace's rule without groups, from the columns' ranges and no pass over the rows."""
    problem, (hyper, state) = nodes.problem, nodes.mode
    if problem.prior.heavy.any() or problem.layout.levels or not len(survey.low):
        return np.inf
    covariance, mean = state.covariance[0], survey.moments.mean[0, :-1]
    sds = np.sqrt(np.diag(covariance))
    reach = np.maximum(survey.high - mean, mean - survey.low) * sds
    largest = np.linalg.eigvalsh(covariance / np.outer(sds, sds))[-1]
    widest = np.sqrt(mean @ covariance @ mean) + np.sqrt(largest * (reach @ reach))
    # No direction is more skewed than the widest η is wide, in units of the likelihood's bends.
    skew = widest / np.min(hyper.likelihood(problem.family, problem.rows.sample).bend_width())
    share = 2 * _share(problem.family, problem.layout, hyper, state, problem.rows.sample)
    return float(_PER_SHIFT * min(share, 1.0) * skew * np.sqrt(len(sds)) / 2 + _PER_SKEW * skew**2)


def share_of(likelihood: Family, eta: Floats, variance: Floats) -> Floats:
    """The largest part of a predictive sd that this variance of η makes, at the rows or as far off as it is unsure."""
    nearby = np.minimum(np.sqrt(variance), 3.0)
    information = np.maximum(likelihood.information(eta - nearby), likelihood.information(eta + nearby))
    return (1 + 1 / (variance * information).max(axis=-1)) ** -0.5


def _share(family: type[Family], layout: Layout, hyper: Hyper, state: State, block: Block) -> float:
    eta, variance = state.centre(layout, block), state.shared_variance(layout, block)
    return share_of(hyper.likelihood(family, block), eta, variance).item()


def shape_error(skew: Floats, kurtosis: Floats, share: Floats | float) -> Floats:
    """The error in a predictive cdf from leaving out this skewness and kurtosis, and the variance that they add."""
    skew, kurtosis, share = np.abs(skew), np.abs(kurtosis), np.maximum(share, _LEAST_SHARE)
    shapes = _PER_SKEW * share**3 * skew + _PER_KURTOSIS * share**4 * kurtosis
    return shapes + _PER_VARIANCE * share**2 * (skew**2 + kurtosis / 2) / 2


def variational_shape(nodes: Nodes, survey: Survey) -> Shape:
    """Judge the variational approximation by the skewness and kurtosis that it leaves out, in one pass."""
    problem, (hyper, state) = nodes.problem, nodes.mode
    layout = problem.layout
    share = max(_share(problem.family, layout, hyper, state, problem.rows.sample), _LEAST_SHARE)
    if problem.is_normal or not layout.size:
        return Shape(nodes.error + nodes.unsettled + lead_error(nodes), 0.0, share)
    reach = np.abs((survey.low, survey.high) if len(survey.low) else problem.rows.sample.entries.ranges()).max(axis=0)
    moves, is_effect = _probes(nodes, reach)
    cumulants = partial(_cumulants, problem.family, layout, hyper, state, moves)
    # Where even the least certain direction spans many rows, a sample of them sees it too.
    is_spread = (bool(layout.levels) or problem.rows.is_sampled) and _widest_move(nodes, moves, reach) < _SPREAD
    skew, kurtosis = np.abs(cumulants(problem.rows.sample) if is_spread else problem.rows.reduce(cumulants))
    if problem.prior.heavy.any():
        # A Student t prior bends sharply wherever the data leave a coefficient near its scale.
        heavy = problem.prior.heavy
        spread = np.linalg.norm(problem.prior.rows[heavy] @ state.root[0, : layout.columns], axis=1)  # type: ignore[index]
        kurtosis += np.max(np.minimum(spread / problem.prior.scale[heavy], 1.5) ** 4 * 6 / problem.prior.df[heavy])
    missed = skew**2 + kurtosis / 2
    errors = shape_error(skew, kurtosis, share)
    bias = lead_error(nodes) + (_PER_EFFECT_SKEW * np.mean(missed[is_effect]) if is_effect.any() else 0.0)
    return Shape(
        float(errors.max() + bias + nodes.error + nodes.unsettled),
        float(np.sqrt(missed[~is_effect].max(initial=0.0))),
        share,
    )


def lead_error(nodes: Nodes) -> float:
    """The error from lead effects that are too wide for their quadrature, or too many to have one."""
    problem, (hyper, state) = nodes.problem, nodes.mode
    if not isinstance(problem, GroupedProblem) or problem.family.normal:
        return 0.0
    if problem.outer_nodes(hyper, state):
        enough = OUTER_WIDTHS[-1] / max(problem.layout.widths[problem.lead] - 1, 1)
        return 0.002 * min(problem.own_width(hyper, state) / enough, 3.0) ** 4
    variance = (state.loadings(problem.layout, problem.block)[0] ** 2).sum(axis=1)
    third, _ = _bends(problem.family, problem.layout, hyper, state, problem.block)
    # Rows of a group lean on its effects in different directions, so their skews add up only in squares.
    return float(_PER_EFFECT_SKEW * (third**2 @ variance**3) / problem.layout.levels[problem.lead] * 3)


def _widest_move(nodes: Nodes, moves: Floats, reach: Floats) -> float:
    """How far any of the moves shifts η: in the sample, or through one column or effect at its largest size."""
    problem, size = nodes.problem, np.pad(reach, (0, moves.shape[1] - len(reach)), constant_values=1.0)
    sampled = problem.layout.entries(problem.rows.sample).times(moves[0].T)
    return float(max(np.abs(sampled).max(), np.abs(moves[0].T * size).max()))


def _probes(nodes: Nodes, reach: Floats) -> tuple[Floats, np.ndarray]:
    """Moves of one sd along the least certain coefficients and effects, and along the fit itself."""
    layout, state = nodes.problem.layout, nodes.mode[1]
    covariance, p = state.covariance[0], layout.columns
    variances = np.diag(covariance)
    doubts = variances[:p] * reach**2
    places = [*np.argsort(-doubts, kind="stable")[:_PROBES]]
    for effects in layout.others.values():
        ranked = effects.ravel()[np.argsort(variances[effects.ravel()], kind="stable")]
        places += [*ranked[np.linspace(0, len(ranked) - 1, min(len(ranked), _PROBES)).astype(int)]]
    moves = covariance[:, places] / np.sqrt(variances[places])
    is_effect = np.array(places) >= p
    if not layout.levels:
        # Separated data are skewed along the coefficients' own direction.
        assert state.root is not None
        length = np.linalg.norm(np.linalg.solve(state.root[0], state.mean[0]))
        moves, is_effect = np.column_stack([moves, state.mean[0] / max(length, 1e-300)]), np.append(is_effect, False)
    return moves[None], is_effect


def bends(likelihood: Family, y: Floats, eta: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Minus the third and fourth derivatives of each row's log likelihood, across the row's own spread."""
    step = np.sqrt(3 * variance) + 1e-4 * np.minimum(likelihood.bend_width(), 1e100)
    below, middle, above = (likelihood.slopes(y, eta + side * step)[2] for side in (-1, 0, 1))
    return (above - below) / (2 * step), (above + below - 2 * middle) / step**2


def _bends(family: type[Family], layout: Layout, hyper: Hyper, state: State, block: Block) -> tuple[Floats, Floats]:
    variance = state.shared_variance(layout, block)
    if state.lead is not None:
        variance += (state.loadings(layout, block) ** 2).sum(axis=2)
    third, fourth = bends(hyper.likelihood(family, block), block.outcomes, state.centre(layout, block), variance)
    return weighted(third[0], block), weighted(fourth[0], block)


def _cumulants(family: type[Family], layout: Layout, hyper: Hyper, state: State, moves: Floats, block: Block) -> Floats:
    """The rows' bends, summed along each move."""
    third, fourth = _bends(family, layout, hyper, state, block)
    response = state.response(layout, block, moves)[0]
    cubes = response * response * response
    return np.stack([third @ cubes, fourth @ (cubes * response)])


def distance(first: Posterior, second: Posterior, block: Block) -> float:
    """The largest gap between two posteriors' predictive cdfs, on rows of every kind and with groups made new."""
    sds = second.eta(block).sd[int(np.argmax(second.weights))]
    rows = block.take(np.argsort(sds, kind="stable")[np.unique(np.linspace(0, len(block) - 1, 24).astype(int))])
    probes = (rows, second.unseen(rows)) if block.codes else (rows,)
    gaps = [gaps_from(second.thinned(second.compound(probe)), _LEVELS)(first.compound(probe)) for probe in probes]
    return float(np.nan_to_num(np.max(gaps), nan=1.0))
