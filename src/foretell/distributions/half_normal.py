"""The half-normal law."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf, erfcinv, erfinv, log_ndtr

from foretell.arrays import Floats
from foretell.distributions.closed import ClosedForm
from foretell.distributions.special import LOG_ROOT_TAU


class HalfNormal(ClosedForm):
    """The law of |X|, where X is normal with mean zero and this standard deviation.

    >>> round(HalfNormal(1).ppf(0.95), 2)
    1.96
    """

    law = "half_normal"
    _ends = (0.0, np.inf)

    def __init__(self, sd: ArrayLike) -> None:
        super().__init__(sd)
        (self._sd,) = self._arrays

    def _logp(self, x: Floats) -> Floats:
        return np.log(2 / self._sd) - 0.5 * (x / self._sd) ** 2 - LOG_ROOT_TAU

    def _cdf(self, x: Floats) -> Floats:
        return erf(x / (np.sqrt(2) * self._sd))

    def _logsf(self, x: Floats) -> Floats:
        return np.log(2) + log_ndtr(-x / self._sd)

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        return np.sqrt(2) * self._sd * (erfcinv(q) if upper else erfinv(q))

    def _mean(self) -> Floats:
        return self._sd * np.sqrt(2 / np.pi)

    def _var(self) -> Floats:
        return self._sd**2 * (1 - 2 / np.pi)

    def _mode(self) -> Floats:
        return 0 * self._sd

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return self._sd * np.abs(rng.standard_normal(shape))
