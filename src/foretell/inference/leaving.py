"""Leave-one-out without refitting: take the row's site out of each node, then weight the nodes anew."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.regression.averaging import log_sum
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.blend import BLOCK
from foretell.distributions.regression.compound import Compound
from foretell.distributions.regression.likelihood import Likelihood
from foretell.distributions.regression.rules import hermite_grid
from foretell.distributions.regression.stitched import Part, Stitched
from foretell.formula.block import Block
from foretell.inference.linalg import apply, covariance_root, product
from foretell.inference.normal.grouped import GroupedProblem
from foretell.inference.normal.integrals import GroupSites, log_masses
from foretell.inference.normal.problem import Problem, row_sites
from foretell.inference.normal.sites import LAPLACE, Rule, averaged, conditional, group_sums
from foretell.inference.normal.state import Lead, State
from foretell.inference.posterior import Posterior
from foretell.inference.routes.choice import Approximation
from foretell.inference.solutions.fitted import LeftOut
from foretell.threads import slices

# A group of more rows than this is near enough to normal, and would take too long to integrate without each row.
_SMALL_GROUP = 16
# A row is refitted if leaving it out moves its η by this many sds or leaves the nodes this uneven; if it scores
# this many nats below the others; or if it has this leverage.
_FAR, _UNEVEN, _SURPRISING, _LEVERAGE = 2.5, 4.0, 25.0, 0.7
# From this share of that risk draws are better than a cavity, if they are still worth this many equal ones.
_PULLING, _FEWEST_DRAWS, _DRAWN_ROWS = 0.1, 50, 32


def reweighted(likelihood: Likelihood, weights: Floats, eta: Bell, y: Floats) -> tuple[Compound, Floats]:
    """The law of each row given the others, and its log score, from each node's law of η without the row."""
    logs = np.log(weights) - np.nan_to_num(Compound(likelihood, weights, eta).node_log_density(y), nan=np.inf)
    total = log_sum(logs)
    return Compound(likelihood, np.exp(logs - total), eta), -total


def leave_each(problem: Problem, fit: Approximation) -> list[tuple[Ints, Callable[[], LeftOut]]]:
    """Runs of the problem's rows, each with the function that leaves them out."""
    posterior, is_laplace = fit.normal or fit.posterior, fit.diagnostics.method == "laplace"
    hyper, state = posterior.hyper, posterior.state
    rule = LAPLACE if is_laplace or problem.is_normal else problem.variational_rule(hyper, state)
    if isinstance(problem, GroupedProblem):
        return _leave_grouped(problem, posterior, rule)
    block = problem.rows.whole

    def run(rows: slice) -> LeftOut:
        part = block.take(rows)
        _, gradient, curvature = row_sites(problem.family, problem.layout, hyper, state, rule, part)
        mean, variance = state.centre(problem.layout, part), state.shared_variance(problem.layout, part)
        found = _result(problem, posterior, part, _cavity(mean, variance, gradient, curvature), mean, variance)
        return found if fit.normal is None else _from_draws(fit.posterior, part, found)

    return [(np.arange(rows.start, rows.stop), partial(run, rows)) for rows in slices(len(block), BLOCK // len(hyper))]


def _from_draws(posterior: Posterior, block: Block, cavities: LeftOut) -> LeftOut:
    """Where the posterior is far from normal, cavities mislead for rows with any pull. Those reweight the draws."""
    pulling, others = np.flatnonzero(cavities.risk > _PULLING), np.flatnonzero(~(cavities.risk > _PULLING))
    scores, risk = cavities.scores.copy(), cavities.risk.copy()
    parts: list[Part] = [(others, partial(cavities.law._take, others))]
    for run in slices(len(pulling), _DRAWN_ROWS) if len(pulling) else []:
        rows = block.take(pulling[run])
        full = posterior.compound(rows)
        law, scores[pulling[run]] = reweighted(full.likelihood, full.weights, full.eta, rows.outcomes)
        risk[pulling[run]] = np.maximum(risk[pulling[run]], (law.weights**2).sum(axis=0) * _FEWEST_DRAWS)
        parts.append((pulling[run], cache(partial(posterior.thinned, law))))
    return LeftOut(Stitched(len(block), cavities.law.discrete, parts), scores, risk)


def _cavity(mean: Floats, variance: Floats, gradient: Floats, curvature: Floats) -> Bell:
    variance = variance / np.maximum(1 - curvature * variance, 1e-9)
    return Bell(mean - variance * gradient, np.sqrt(variance))


def _result(
    problem: Problem, posterior: Posterior, block: Block, cavity: Bell, mean: Floats, variance: Floats
) -> LeftOut:
    weights = posterior.weights[:, None]
    law, scores = reweighted(posterior.hyper.likelihood(problem.family, block), weights, cavity, block.outcomes)
    risk = ((law.weights**2 / weights).sum(axis=0) - 1) / _UNEVEN
    if not problem.is_normal:
        moved = np.abs(cavity.mean - mean) / (cavity.sd + 1e-300)
        risk = np.maximum(risk, (law.weights * moved).sum(axis=0) / _FAR)
        # A score this low may rest on a far tail of the cavity, where it is least like a normal law.
        risk = np.maximum(risk, (np.median(scores) - scores) / _SURPRISING * (risk > 0.02))
    if not problem.is_normal and not problem.layout.levels:
        risk = np.maximum(risk, (law.weights * (1 - variance / (cavity.sd**2 + 1e-300))).sum(axis=0) / _LEVERAGE)
    return LeftOut(law, scores, risk)


def _leave_grouped(
    problem: GroupedProblem, posterior: Posterior, rule: Rule
) -> list[tuple[Ints, Callable[[], LeftOut]]]:
    layout, hyper, block = problem.layout, posterior.hyper, problem.block
    sites = problem.sites(hyper, posterior.state, rule)
    state = posterior.state if problem.is_normal else _from_sites(problem, posterior, rule, sites)
    copies = np.maximum(block.repeats, 1.0)

    def run(rows: slice) -> LeftOut:
        part, gradient, curvature = (
            block.take(rows),
            sites.gradient[:, rows] / copies[rows],
            sites.curvature[:, rows] / copies[rows],
        )
        mean, loadings = state.centre(layout, part), state.loadings(layout, part)
        variance = state.shared_variance(layout, part) + (loadings**2).sum(axis=2)
        cavity = _cavity(mean, variance, gradient, curvature)
        if rule.outer:
            cavity = _integrated(
                problem, posterior, state, np.arange(rows.start, rows.stop), gradient, curvature, cavity, rule.outer
            )
        return _result(problem, posterior, part, cavity, mean, variance)

    size = BLOCK // len(hyper) // (4 if rule.outer else 1)
    return [(problem.order[rows], partial(run, rows)) for rows in slices(len(block), max(size, 32))]


def _from_sites(problem: GroupedProblem, posterior: Posterior, rule: Rule, sites: GroupSites) -> State:
    """The normal law that these very sites make, so that taking one out leaves exactly the others."""
    hyper, state = posterior.hyper, posterior.state
    advance = problem.step(hyper, state, rule, sites)
    assert advance.proposal.lead is not None
    assert state.lead is not None
    root = covariance_root(problem.assembly.lead_sums(sites)[1] + hyper.precisions[problem.lead][:, None])
    lead = Lead(state.lead.mean, root, advance.proposal.lead.coupling)
    return State(state.mean, covariance_root(advance.precision), lead)


def _integrated(
    problem: GroupedProblem,
    posterior: Posterior,
    state: State,
    rows: Ints,
    gradient: Floats,
    curvature: Floats,
    cavity: Bell,
    outer: int,
) -> Bell:
    """Correct the cavities of rows in small groups, by integrating each group's effects without the row."""
    layout, hyper, block, starts = problem.layout, posterior.hyper, problem.block, problem.assembly.starts
    groups = block.codes[problem.lead][rows]
    sizes = np.diff(starts, append=len(block))[groups]
    if not len(small := np.flatnonzero(sizes <= _SMALL_GROUP)):
        return cavity
    assert state.lead is not None
    rows, groups, sizes, gradient, curvature = (
        rows[small],
        groups[small],
        sizes[small],
        gradient[:, small],
        curvature[:, small],
    )
    # The effects' normal cavity places the nodes. It is a rank-one change of their root.
    root, loadings = state.lead.root[:, groups], state.loadings(layout, block.take(rows))
    rest = np.maximum(1 - curvature * (loadings**2).sum(axis=2), 1e-9)
    direction = apply(root, loadings)
    shift = -direction * (gradient / rest)[..., None]
    root = root + product(
        (direction * (curvature / (rest + np.sqrt(rest)))[..., None])[..., None], loadings[..., None, :]
    )
    firsts = np.cumsum(sizes) - sizes
    owner = np.repeat(np.arange(len(rows)), sizes)
    members = starts[groups][owner] + np.arange(len(owner)) - firsts[owner]
    fellows, (points, weights) = (
        block.take(members),
        hermite_grid(outer + 6 * (root.shape[2] == 1), root.shape[2]),
    )
    z = fellows.z[problem.lead]
    eta = state.centre(layout, fellows) + (shift[:, owner] * z).sum(axis=2)
    eta = eta + np.moveaxis(apply(root[:, owner].mT, z) @ points.T, 2, 0)
    variance = state.shared_variance(layout, fellows)
    values = averaged(hyper.likelihood(problem.family, fellows), fellows.outcomes, eta, variance, 2)[0]
    counts = fellows.repeats - np.minimum(fellows.repeats, 1.0) * (members == rows[owner])
    logs = group_sums(np.where(counts > 0, values * counts, 0.0), firsts)
    logs += log_masses(points, weights, state.lead.mean[:, groups] + shift, root, hyper, problem.lead)
    law, reach = conditional(points, logs)[0], apply(root.mT, block.z[problem.lead][rows])
    found = apply(law.root.mT, reach)
    mean, variance, third = cavity.mean.copy(), cavity.sd**2, np.zeros_like(cavity.mean)
    mean[:, small] += (reach * law.mean).sum(axis=2)
    variance[:, small] += (found**2 - reach**2).sum(axis=2)
    third[:, small] = (found**3 * law.skew).sum(axis=2)
    return Bell.skewed(mean, np.sqrt(variance), third / (variance**1.5 + 1e-300))
