"""The law of the logit of a beta variable, which can tell apart values that round to 0 or 1."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, expit, polygamma

from foretell.arrays import Floats
from foretell.distributions.closed import ClosedForm
from foretell.distributions.special import log_beta_cdf, log_logit_beta_density

# Past this logit the probability would underflow, but both log density and log tail are straight lines.
_EDGE = 600.0


class LogitBeta(ClosedForm):
    """The law of logit X, for X ~ Beta(a, b).

    >>> LogitBeta(3, 3).mean()
    0.0
    """

    law = "logit_beta"

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        super().__init__(a, b)
        self._a, self._b = self._arrays

    def _logp(self, x: Floats) -> Floats:
        held = np.clip(x, -_EDGE, _EDGE)
        beyond = np.where(x < 0, self._a, self._b) * np.abs(x - held)
        return log_logit_beta_density(expit(held), expit(-held), self._a, self._b) - beyond

    def _logcdf(self, x: Floats) -> Floats:
        held, over = np.clip(x, -_EDGE, _EDGE), x > _EDGE
        held, a, b = np.where(over, -held, held), np.where(over, self._b, self._a), np.where(over, self._a, self._b)
        tail = log_beta_cdf(expit(held), expit(-held), a, b) - a * np.maximum(np.abs(x) - _EDGE, 0)
        return np.where(over, np.log(-np.expm1(tail)), tail)

    def _logsf(self, x: Floats) -> Floats:
        return LogitBeta(self._b, self._a)._logcdf(-x)

    def _mean(self) -> Floats:
        return digamma(self._a) - digamma(self._b)

    def _var(self) -> Floats:
        return polygamma(1, self._a) + polygamma(1, self._b)
