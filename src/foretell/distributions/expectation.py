"""E f(Z) for any law."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtr

from foretell.arrays import Floats

if TYPE_CHECKING:
    from foretell.distributions.base import Distribution


def expect(law: Distribution, f: Callable[[Any], Any]) -> Floats:
    """Return E f(Z) for each row, by the trapezoid rule over normal scores."""
    scores = np.linspace(-7, 7, 1401).reshape(-1, *(1,) * len(law.shape))
    weights = np.exp(-0.5 * scores**2)
    return (weights * f(law.ppf(ndtr(scores)))).sum(axis=0) / weights.sum()
