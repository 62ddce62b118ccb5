"""Too much spread, too little, and too many zeros."""

import numpy as np

from foretell.arrays import Floats
from foretell.checks.findings.records import Seen
from foretell.checks.findings.residuals import FEWEST_ROWS, Residuals, significant
from foretell.scores.validation import Validation

_DISPERSION_CHANCE = 0.003  # on each side
_LEAST_VARIANCE_RATIO = 1.2
_ZEROS_CHANCE = 0.003  # for each of two tests
_LEAST_EXTRA_ZEROS, _LEAST_EXACT_ZEROS = 0.015, 0.05


def dispersion(residuals: Residuals, validation: Validation) -> Seen:
    """Test whether the normal scores have variance 1."""
    # Small counts hide most of a change in spread. This is about the share of it that shows.
    visible = residuals.mean(residuals.information) ** 3
    if residuals.yes_no or visible * residuals.count < FEWEST_ROWS:
        return {}
    excess, noise = residuals.net_mean(residuals.square - 1, [residuals.shift])
    variance = max(residuals.variance_of_sum(noise), 2 * visible * residuals.count)
    if not significant(abs(excess) * residuals.count, variance, _DISPERSION_CHANCE):
        return {}
    if 1 / _LEAST_VARIANCE_RATIO < 1 + excess / visible < _LEAST_VARIANCE_RATIO:
        return {}
    held = f"its 80% intervals hold {validation.coverage(0.8):.0%} of the left-out rows."
    if excess > 0:
        return {"overdispersion": f"The outcomes vary more than the model allows: {held}"}
    # Skewed noise can leave one tail empty while the other overflows.
    if validation.coverage(0.95) < 0.95:
        return {}
    return {"underdispersion": f"The outcomes vary less than the model expects: {held}"}


def excess_zeros(residuals: Residuals, validation: Validation) -> Seen:
    """Compare the number of zeros with the number predicted."""
    zero = validation.outcome[residuals.rows] == 0
    if residuals.yes_no or not zero.any():
        return {}
    if not validation.predictive.discrete:
        return _zeros_among_amounts(validation.outcome[residuals.rows], residuals.repeats)
    chance = np.asarray(validation.predictive.pmf(0))[residuals.rows]
    if residuals.mean(zero - chance) < _LEAST_EXTRA_ZEROS:
        return {}
    # The second test is the sharper where the family has fitted its spread, and so absorbed some of the zeros.
    for controls in ([residuals.shift], [residuals.shift, residuals.square - 1]):
        excess, noise = residuals.net_mean(zero - chance, controls)
        # With few distinct outcomes the controls fit by luck, so the noise has a floor.
        floor = 0.1 * residuals.count * residuals.mean(chance * (1 - chance)) + 1
        if significant(excess * residuals.count, max(residuals.variance_of_sum(noise), floor), _ZEROS_CHANCE):
            seen, expected = residuals.repeats @ zero, residuals.repeats @ chance
            return {"excess_zeros": f"There are {seen:,.0f} zeros, where the model expects about {expected:,.0f}."}
    return {}


def _zeros_among_amounts(outcomes: Floats, repeats: Floats) -> Seen:
    """Rounding makes ties of every value, so zero must be far commoner than any other."""
    values, codes = np.unique(outcomes, return_inverse=True)
    counts = np.bincount(codes, repeats)
    zeros, others = counts[values == 0].sum(), counts[values != 0].max(initial=0)
    if zeros < max(5 * others, FEWEST_ROWS, _LEAST_EXACT_ZEROS * repeats.sum()):
        return {}
    return {"excess_zeros": f"There are {zeros:,.0f} exact zeros, to which a continuous family gives no chance."}
