"""The best amount to provide, when too little and too much both cost."""

import numpy as np
from numpy.typing import ArrayLike

from foretell.distributions.arguments import Values, common_shape, numbers, refuse, result
from foretell.distributions.base import Distribution


def best_quantity(law: Distribution, cost_under: ArrayLike, cost_over: ArrayLike) -> Values:
    """Return the quantile at which one more unit costs as much as it saves: the newsvendor's rule."""
    costs = {"cost_under": numbers(cost_under, "cost_under"), "cost_over": numbers(cost_over, "cost_over")}
    for name, cost in costs.items():
        refuse((cost < 0) | np.isinf(cost), cost, name, "give a finite cost from 0 up")
    shape = common_shape(**{name: cost.shape for name, cost in costs.items()}, rows=law.shape)
    under, over = costs.values()
    refuse(under + over == 0, under + over, "cost_under + cost_over", "at least one cost must be above 0")
    shortage = over / (under + over)
    # Each tail is asked for directly, since 1 − q loses the digits of a lopsided pair of costs.
    lopsided = shortage < 1e-6
    amount = law.ppf(under / (under + over))
    return result(np.where(lopsided, law.isf(shortage), amount), shape) if lopsided.any() else amount
