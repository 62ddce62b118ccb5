"""The probability that one beta variable is below another, accurate in relative terms however small."""

import numpy as np
from scipy.special import expit, polygamma

from foretell.arrays import Floats, Ints
from foretell.distributions.quadrature import integrate
from foretell.distributions.special import log_beta_cdf, log_logit_beta_density
from foretell.threads import parallel_map, slices

# Past this logit the probability would underflow, but both log density and log tail are straight lines.
_EDGE = 600.0
_BLOCK = 512
# Knots, in standard deviations from the peak; the integrand falls at least exponentially.
_KNOTS = np.array([-60, -20, -8, -4, -2, 0, 2, 4, 8, 20, 60.0])[:, None]


def log_beta_below(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """Return log P(X < Y) for independent X ~ Beta(a, b) and Y ~ Beta(c, d), given flat arrays."""
    # Integrate over the narrower logit. To swap the roles, note that X < Y means 1 − Y < 1 − X.
    spreads = polygamma(1, a) + polygamma(1, b), polygamma(1, c) + polygamma(1, d)
    shapes = np.where(spreads[0] < spreads[1], [d, c, b, a], [a, b, c, d])
    sd = np.sqrt(np.minimum(*spreads))
    return np.concatenate(parallel_map(lambda part: _log_integral(shapes[:, part], sd[part]), slices(a.size, _BLOCK)))


def _log_terms(logit: Floats, shapes: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the log density of logit Y, the log cdf of X, and the log density of logit X."""
    a, b, c, d = shapes
    held = np.clip(logit, -_EDGE, _EDGE)
    x, y, under, over = expit(held), expit(-held), np.minimum(logit - held, 0), np.maximum(logit - held, 0)
    cdf = log_beta_cdf(x, y, a, b) + a * under
    if over.any():
        cdf = np.where(over > 0, np.log(-np.expm1(log_beta_cdf(y, x, b, a) - b * over)), cdf)
    density = log_logit_beta_density(x, y, np.array([c, a])[:, None], np.array([d, b])[:, None])
    return density[0] + c * under - d * over, cdf, density[1] + a * under - b * over


def _peak(shapes: Floats, sd: Floats) -> Floats:
    """Return the mode of the log-concave integrand: between Y's mode and that of the two densities' product."""
    a, _, c, d = shapes
    low, high = np.log(c / d), np.log((a + c) / d)
    for _ in range(40):
        if not (high - low > sd / 2).any():
            break
        grid = low + (high - low) * np.arange(1, 8)[:, None] / 8
        _, cdf, density = _log_terms(grid, shapes)
        rising = (c * expit(-grid) - d * expit(grid) + np.exp(density - cdf) > 0).sum(axis=0)
        width, unsettled = (high - low) / 8, high - low > sd / 2
        low, high = np.where(unsettled, [low + rising * width, low + (rising + 1) * width], [low, high])
    return (low + high) / 2


def _log_integral(shapes: Floats, sd: Floats) -> Floats:
    peak = _peak(shapes, sd)
    top = np.add(*_log_terms(peak[None], shapes)[:2])[0]

    def integrand(logit: Floats, owner: Ints) -> Floats:
        return np.exp(np.add(*_log_terms(logit, shapes[:, owner])[:2]) - top[owner])

    # Far in a tail the logs are large, and their rounding is the limit.
    tolerance = np.maximum(1e-9, 1e-13 * np.abs(top))
    return top + np.log(integrate(integrand, peak + sd * _KNOTS, tolerance)[0])
