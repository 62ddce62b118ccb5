"""The Poisson law."""

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.distributions.closed import ClosedForm
from foretell.distributions.draws import poisson_draws
from foretell.distributions.special import log_gamma_tail, log_poisson


class Poisson(ClosedForm):
    """The Poisson law with this mean.

    >>> Poisson(3).interval()
    (0.0, 7.0)
    """

    law = "poisson"
    discrete = True
    _ends = (0.0, np.inf)

    def __init__(self, mean: ArrayLike) -> None:
        super().__init__(mean)
        (self._centre,) = self._arrays

    def _logp(self, x: Floats) -> Floats:
        return log_poisson(x, self._centre)

    def _logcdf(self, x: Floats) -> Floats:
        return log_gamma_tail(x + 1, self._centre, upper=True)

    def _logsf(self, x: Floats) -> Floats:
        return log_gamma_tail(x + 1, self._centre, upper=False)

    def _mean(self) -> Floats:
        return self._centre

    def _var(self) -> Floats:
        return self._centre

    def _mode(self) -> Floats:
        return np.maximum(np.ceil(self._centre) - 1, 0)

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return poisson_draws(np.broadcast_to(self._centre, shape), rng)
