"""Random draws that NumPy refuses at extreme parameters."""

import numpy as np

from foretell.arrays import Floats

# NumPy's Poisson sampler loses accuracy as the mean nears 2⁵³; here the skewness is already 1e-6.
_NORMAL_FROM = 1e12


def poisson_draws(mean: Floats, rng: np.random.Generator) -> Floats:
    """Return one Poisson draw for each mean, however large."""
    huge = mean > _NORMAL_FROM
    draws = np.asarray(rng.poisson(np.where(huge, 0.0, mean)), dtype=np.float64)
    draws[huge] = np.round(mean[huge] * (1 + rng.standard_normal(np.count_nonzero(huge)) / np.sqrt(mean[huge])))
    return draws
