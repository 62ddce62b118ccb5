"""How far one law's cdf lies from another's."""

from collections.abc import Callable

import numpy as np

from foretell.arrays import Floats
from foretell.distributions.base import Distribution


def gaps_from(reference: Distribution, levels: Floats) -> Callable[[Distribution], Floats]:
    """Return a function that gives a law's distance from `reference` in the cdf, at the quantiles of these levels."""
    points = np.asarray(reference.ppf(levels[:, None]))
    if reference.discrete:
        # The quantiles of a yes or no can all be 1, where every cdf is 1.
        points = np.vstack([points, points[-1] - 1])
    own = reference.cdf(points)
    return lambda law: np.abs(law.cdf(points) - own)
