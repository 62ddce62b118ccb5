"""A curve in a predictor that the formula misses."""

from collections.abc import Mapping

import numpy as np

from foretell.arrays import Floats
from foretell.checks.findings.records import Seen
from foretell.checks.findings.residuals import Residuals
from foretell.checks.findings.trends import Trend, thinned

_CURVE_CHANCE = 0.012  # shared between the predictors
_MOST_NAMED = 3


def nonlinearity(residuals: Residuals, predictors: Mapping[str, Floats]) -> Seen:
    """Look for a pattern in the residuals along each predictor that has three values or more."""
    sample = thinned(residuals)
    tested = []
    for name, column in predictors.items():
        x = column[sample.rows]
        if np.isfinite(x).all() and ((x > x.min()) & (x < x.max())).any():
            trend = Trend.along(x, sample)
            tested.append((trend.chance(likeliest=2), name, trend.extremes()))
    curves = [
        f"The effect of {name!r} bends in a way that the formula misses: outcomes run above their predictions "
        f"near {above:.4g}, and below them near {below:.4g}."
        for chance, name, (above, below) in sorted(tested)[:_MOST_NAMED]
        if chance * len(tested) < _CURVE_CHANCE
    ]
    return {"nonlinearity": " ".join(curves)} if curves else {}
