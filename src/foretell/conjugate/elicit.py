"""Find the prior that has a stated equal-tailed interval."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from foretell.arrays import Bools, Floats
from foretell.conjugate.rules import POSITIVE, SHARE, Rule
from foretell.distributions.arguments import checked_level, common_shape, refuse
from foretell.distributions.base import Distribution, quiet
from foretell.distributions.beta import Beta
from foretell.distributions.gamma import Gamma
from foretell.distributions.search import bisect

_LEAST, _MOST = 1e-6, 1e30


def stated(lower: ArrayLike, upper: ArrayLike, level: float, rule: Rule) -> tuple[Floats, Floats, float]:
    """Return the checked ends of an interval, and the probability beyond each."""
    low, high = rule.check(lower, "lower"), rule.check(upper, "upper")
    common_shape(lower=low.shape, upper=high.shape)
    refuse(high <= low, high, "upper", "it must be above lower")
    low, high = np.broadcast_arrays(low, high)
    return low, high, (1 - checked_level(level)) / 2


@quiet
def gamma_with_interval(lower: ArrayLike, upper: ArrayLike, level: float) -> tuple[Floats, Floats]:
    """Return the shape and rate. The ratio of the ends depends on the shape alone, and falls as it grows."""
    low, high, tail = stated(lower, upper, level, POSITIVE)

    def narrow_enough(shape: Floats) -> Bools:
        return Gamma(shape, 1).cdf(special.gammainccinv(shape, tail) * (low / high)) <= tail

    shape = bisect(narrow_enough, np.full(low.shape, 1e-3), np.full(low.shape, _MOST))
    rate = special.gammainccinv(shape, tail) / high
    _confirm(Gamma(shape, rate), low, high, level)
    return shape, rate


@quiet
def beta_with_interval(lower: ArrayLike, upper: ArrayLike, level: float) -> tuple[Floats, Floats]:
    """Return the two shapes. For each b one a gives the right lower tail, and the upper tail falls as b grows."""
    low, high, tail = stated(lower, upper, level, SHARE)
    # Work near zero, where floats are dense.
    flipped = low + high > 1
    left, right = np.where(flipped, 1 - high, low), np.where(flipped, 1 - low, high)

    def narrow_enough(b: Floats) -> Bools:
        return ~(special.betaincc(special.btdtria(tail, b, left), b, right) > tail)

    # A normal law would need about this many trials; the answer is not far above.
    most = 1e3 * (1 + special.ndtri(tail) ** 2) * right / (right - left) / (right - left)
    b = bisect(narrow_enough, np.full(low.shape, _LEAST), most)
    a = special.btdtria(tail, b, left)
    a, b = np.where(flipped, b, a), np.where(flipped, a, b)
    _confirm(Beta(a, b), low, high, level)
    return a, b


def _confirm(law: Distribution, low: Floats, high: Floats, level: float) -> None:
    reached = np.isclose(law.interval(level), [low, high], rtol=1e-7, atol=0).all(axis=0)
    refuse(~reached, low, "lower", "no prior of this kind has that interval, so state a less extreme one")
