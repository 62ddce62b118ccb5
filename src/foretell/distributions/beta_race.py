"""The probability that one beta variable is below another, accurate in relative terms however small."""

import numpy as np
from scipy.special import expit

from foretell.arrays import Floats, Ints
from foretell.distributions.logit_beta import LogitBeta
from foretell.distributions.quadrature import integrate
from foretell.threads import parallel_map, slices

_BLOCK = 512
# Knots, in standard deviations from the peak; the integrand falls at least exponentially.
_KNOTS = np.array([-60, -20, -8, -4, -2, 0, 2, 4, 8, 20, 60.0])[:, None]


def log_beta_below(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """Return log P(X < Y) for independent X ~ Beta(a, b) and Y ~ Beta(c, d), given flat arrays."""
    # Integrate over the narrower logit. To swap the roles, note that X < Y means 1 − Y < 1 − X.
    spreads = LogitBeta(a, b)._var(), LogitBeta(c, d)._var()
    shapes = np.where(spreads[0] < spreads[1], [d, c, b, a], [a, b, c, d])
    sd = np.sqrt(np.minimum(*spreads))
    return np.concatenate(parallel_map(lambda part: _log_integral(shapes[:, part], sd[part]), slices(a.size, _BLOCK)))


def _log_integrand(logit: Floats, shapes: Floats) -> Floats:
    """Return the log of the density of logit Y times the cdf of X."""
    return LogitBeta(*shapes[2:])._logp(logit) + LogitBeta(*shapes[:2])._logcdf(logit)


def _peak(shapes: Floats, sd: Floats) -> Floats:
    """Return the mode of the log-concave integrand: between Y's mode and that of the two densities' product."""
    a, b, c, d = shapes
    law = LogitBeta(a, b)
    low, high = np.log(c / d), np.log((a + c) / d)
    for _ in range(40):
        if not (high - low > sd / 2).any():
            break
        grid = low + (high - low) * np.arange(1, 8)[:, None] / 8
        rising = (c * expit(-grid) - d * expit(grid) + np.exp(law._logp(grid) - law._logcdf(grid)) > 0).sum(axis=0)
        width, unsettled = (high - low) / 8, high - low > sd / 2
        low, high = np.where(unsettled, [low + rising * width, low + (rising + 1) * width], [low, high])
    return (low + high) / 2


def _log_integral(shapes: Floats, sd: Floats) -> Floats:
    peak = _peak(shapes, sd)
    top = _log_integrand(peak, shapes)

    def integrand(logit: Floats, owner: Ints) -> Floats:
        return np.exp(_log_integrand(logit, shapes[:, owner]) - top[owner])

    # Far in a tail the logs are large, and their rounding is the limit.
    tolerance = np.maximum(1e-9, 1e-13 * np.abs(top))
    return top + np.log(integrate(integrand, peak + sd * _KNOTS, tolerance)[0])
