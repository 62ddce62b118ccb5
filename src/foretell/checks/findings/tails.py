"""Outlying rows, runaway predictions, skew and heavy tails."""

import numpy as np

from foretell.arrays import Ints
from foretell.checks.findings.records import Evidence, Seen
from foretell.checks.findings.residuals import FEWEST_ROWS, Residuals, significant
from foretell.checks.runaway import CHANCE, FACTOR, runaway_rows

# A family that learns how heavy its tails are judges an extreme row a little harshly once that row is left out.
# The steps of a count's cdf err the other way.
_OUTLIER_CHANCE, _COUNT_OUTLIER_CHANCE = 0.005, 0.012
_MOST_NAMED = 3
_TAILS_CHANCE = 0.002

# Geary's ratio E|z| / √E z² for a normal law, and n times its variance.
_NORMAL_RATIO = np.sqrt(2 / np.pi)
_RATIO_VARIANCE = 1 - 3 / np.pi
# Student's t with 10 degrees of freedom falls this far short of the normal ratio.
_LEAST_SHORTFALL = 0.024

_SKEW_CHANCE = 0.001  # on each side
# The variance of z |z| less its regression on z, and its mean at a skewness of 0.4.
_LEAN_VARIANCE, _LEAST_LEAN = 3 - 8 / np.pi, 0.106


def stray_rows(residuals: Residuals, *, discrete: bool) -> Ints:
    """Return the positions of the rows too extreme for a table of this size, the worst first.

    Only a few can be strays. Where there are more, the rest are left to show in the spread and the tails.
    """
    chance = _COUNT_OUTLIER_CHANCE if discrete else _OUTLIER_CHANCE
    extreme = np.flatnonzero(2 * residuals.count * residuals.tail < chance * residuals.repeats)
    most = min(max(_MOST_NAMED, residuals.rows.size // 100), residuals.rows.size // 2)
    return extreme[np.argsort(residuals.tail[extreme], kind="stable")][:most]


def outliers(residuals: Residuals, strays: Ints, evidence: Evidence) -> Seen:
    """Name the worst strays, each with what was predicted for it."""
    if not strays.size:
        return {}
    rows = residuals.rows[strays[:_MOST_NAMED]]
    lower, upper = evidence.validation.predictive[rows].interval(0.95)
    cases = [
        f"{evidence.place(int(row))} has {outcome:.6g} where {low:.4g} to {high:.4g} was expected"
        for row, outcome, low, high in zip(rows, evidence.validation.outcome[rows], lower, upper, strict=True)
    ]
    more = f"; and {strays.size - rows.size:,} more" if strays.size > rows.size else ""
    subject = "One row lies" if strays.size == 1 else "Some rows lie"
    return {"outliers": f"{subject} far from what the others predict: {'; '.join(cases)}{more}."}


def runaway(evidence: Evidence) -> Seen:
    """Name the row whose prediction runs furthest away."""
    if not (rows := runaway_rows(evidence.validation)).size:
        return {}
    more = f" So are {rows.size - 1:,} more." if rows.size > 1 else ""
    return {
        "runaway": f"Left out, {evidence.place(int(rows[0]))} is given a chance of over {CHANCE:.0%} of exceeding "
        f"{FACTOR:,} times the largest outcome.{more}"
    }


def skew(residuals: Residuals, *, discrete: bool) -> Seen:
    """Test whether the misses on one side are larger, by the mean of z |z|. Counts are too coarse for that."""
    if discrete or residuals.count < 2 * FEWEST_ROWS:
        return {}
    z = residuals.shift / np.sqrt(residuals.mean(residuals.square) + 1e-300)
    lean, noise = residuals.net_mean(z * np.abs(z), [z])
    variance = max(residuals.variance_of_sum(noise), _LEAN_VARIANCE * residuals.count)
    if abs(lean) < _LEAST_LEAN or not significant(abs(lean) * residuals.count, variance, _SKEW_CHANCE):
        return {}
    above, below = (residuals.mean(side * residuals.shift > 1.96) for side in (1, -1))
    return {
        "skew": f"The large misses are mostly {'above' if lean > 0 else 'below'} the predictions: "
        f"{above:.1%} of the rows lie above their 95% interval and {below:.1%} below it."
    }


def heavy_tails(residuals: Residuals) -> Seen:
    """Geary's test: heavy tails raise the root mean square of the scores more than their mean size."""
    spread = np.sqrt(residuals.mean(residuals.square))
    if residuals.yes_no or spread == 0:
        return {}
    size, square = residuals.size / spread, residuals.square / spread**2
    shortfall = _NORMAL_RATIO - residuals.mean(size)
    # The two rows of a pair mirror each other, and so count as one.
    influence = size - residuals.mean(size) * (1 + square) / 2
    dependence = residuals.variance_of_sum(influence) / float(residuals.repeats @ influence**2 + 1e-300)
    variance = _RATIO_VARIANCE * max(dependence, 1) / residuals.count
    # The ratio is skewed in small samples, by about this much at the point where the test is made.
    if shortfall < _LEAST_SHORTFALL or not significant(shortfall - 0.3 / residuals.count, variance, _TAILS_CHANCE):
        return {}
    typical = residuals.mean(size) / _NORMAL_RATIO
    far = residuals.mean(np.abs(residuals.shift) > 2.576 * spread * typical)
    return {
        "heavy_tails": "Most rows are close to their prediction and a few are far off: "
        f"{far:.1%} miss by over 3.2 times the average miss, where the model expects 1%."
    }
