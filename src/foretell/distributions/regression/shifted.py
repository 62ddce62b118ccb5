"""Quantiles where η only shifts the noise, and is so well known that every row has nearly the same noise law."""

import numpy as np

from foretell.arrays import Floats
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.likelihood import Likelihood

# On the probit scale. The cdf's own error is ten times this.
_EXACT = 1e-6


def is_narrow(likelihood: Likelihood, eta: Bell) -> bool:
    """Whether all rows have the same noise at each node, and some are known well enough for `shifted_quantiles`."""
    if (
        not likelihood.is_shifted
        or eta.bend is not None
        or any(np.shape(value)[-1] > 1 for value in vars(likelihood).values())
    ):
        return False
    return bool(((eta.sd / likelihood.threshold(np.ones(1))[1]).max(axis=0) ** 4 < _EXACT).any())


def shifted_quantiles(likelihood: Likelihood, weights: Floats, eta: Bell, noise: Floats) -> Floats:
    """Each row's quantile, from the `noise`'s at η = 0 and a series in η's spread. It is NaN where that is too wide."""
    kernel, gradient, curvature = likelihood.slopes(noise, np.zeros(1))
    shares = weights * np.exp(kernel + likelihood.constant(noise))
    shares = shares / shares.sum(axis=0)
    centre = (shares * eta.mean).sum(axis=0)
    drift = eta.mean - centre
    square = drift**2 + eta.sd**2
    # The terms left out are the third and fourth moments of η, over the distance in which the density changes.
    rate = np.abs(gradient) + np.sqrt(np.abs(curvature)) + 1 / likelihood.threshold(noise)[1]
    error = (shares * (np.abs(drift) * square * rate**3 / 2 + (square * rate**2) ** 2 / 4)).sum(axis=0)
    found = likelihood.link.mean(centre + likelihood.link.eta(noise) + (shares * gradient * square).sum(axis=0) / 2)
    return np.where(error < _EXACT, found, np.nan)
