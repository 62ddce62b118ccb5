"""Starting values, from least squares on the working outcomes."""

import numpy as np

from foretell.arrays import Floats
from foretell.formula.block import Block
from foretell.inference.hyper.names import sd_name
from foretell.inference.hyper.search import Peak
from foretell.inference.hyper.space import Space
from foretell.inference.moments import Survey, residuals
from foretell.inference.normal.problem import Problem
from foretell.inference.normal.state import Lead, State
from foretell.inference.posterior import Posterior
from foretell.inference.routes.peaks import Start
from foretell.inference.setup import Setup


def starting_point(
    setup: Setup, problem: Problem, space: Space, survey: Survey, earlier: Posterior | None = None
) -> Start:
    """Start from an `earlier` fit, or else from sums of the rows, which do not depend on their order."""
    layout, moments = problem.layout, survey.moments
    _, _, squares, slopes = (part[0] for part in moments.triangle)
    rows, sd = moments.weight[0], survey.working_sd()[0]
    is_determined = rows > 2 * layout.columns
    coefficients = slopes * (is_determined and setup.coordinates.constant is not None)
    if setup.coordinates.constant is not None:
        # Where most counts are small the working outcomes hardly vary, and say little of the level.
        level = survey.level(setup.family)[0] if sd < 1 else moments.mean[0, -1]
        coefficients = coefficients + setup.coordinates.constant * (level - moments.mean[0, :-1] @ coefficients)
    noise = max(np.sqrt(squares / (rows - layout.columns)), 1e-14 * sd) if is_determined else sd
    values, counts = {}, {}
    if layout.levels:
        sds, noise = _effect_sds(setup, problem.rows.whole, coefficients, noise)
        for factor, sizes, between in zip(setup.design.factors, setup.effect_sizes, sds, strict=True):
            for column, size in zip(factor.columns, sizes, strict=True):
                values[sd_name(factor, column)] = between * (1.0 if column == "Intercept" else 0.5 / size)
                counts[sd_name(factor, column)] = len(factor.levels)
    values |= setup.family.start(noise)
    counts |= dict.fromkeys(setup.family.own(), rows / (1 if setup.family.normal else 4))
    steps = np.array([min(counts.get(name, 1.0) ** -0.5, 0.4) for name in space.axes])
    mean = np.zeros((1, layout.size))
    mean[0, : layout.columns], point = coefficients, space.point(values)
    if earlier is not None:
        mean[0, : layout.columns] = earlier.weights @ earlier.state.mean[:, : layout.columns]
        # An own parameter's limits, and so its coordinate, depend on the rows.
        own = {name: np.exp(earlier.weights @ np.log(value)).item() for name, value in earlier.hyper.own.items()}
        point = space.replaced(earlier.weights @ earlier.hyper.points, own)
    return Start(Peak(point, np.diag(steps**2)), State(mean, None, _no_effects(problem)))


def _no_effects(problem: Problem) -> Lead | None:
    if (lead := problem.layout.lead) is None:
        return None
    shape = (1, problem.layout.levels[lead], problem.layout.widths[lead])
    return Lead(np.zeros(shape), np.zeros((*shape, shape[2])))


def _effect_sds(setup: Setup, block: Block, coefficients: Floats, noise: float) -> tuple[list[float], float]:
    """Each factor's sd and the noise that is left, by a few rounds of EM that treat the effects as independent."""
    left = residuals(setup.family, block, coefficients[None])
    weights = block.repeats
    counts = [np.bincount(codes, weights) for codes in block.codes]
    effects = [np.zeros(len(count)) for count in counts]
    variances, within = np.full(len(counts), noise**2 / (1 + len(counts))), noise**2 / 2
    for _ in range(6 if len(left) < 200_000 else 2):
        unsure = 0.0
        for factor, (codes, count) in enumerate(zip(block.codes, counts, strict=True)):
            spread = within / (count + within / variances[factor])
            step = spread / within * (np.bincount(codes, weights * left) + count * effects[factor]) - effects[factor]
            effects[factor] += step
            left = left - step[codes]
            variances[factor] = np.mean(effects[factor] ** 2 + spread)
            unsure += float(count @ spread)
        within = float(((weights * left) @ left + unsure) / weights.sum())
    # Counts are squeezed on the working scale, and a factor that another is nested in loses its share to that one.
    return list(np.maximum(np.sqrt(variances), 0.4 if setup.family.discrete else 0.1 * np.sqrt(within))), float(
        np.sqrt(within)
    )
