"""Rows that share nothing, such as predictions with θ known."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foretell.arrays import Floats, Ints
from foretell.distributions.base import Distribution
from foretell.distributions.closed import ClosedForm
from foretell.distributions.predictive import Predictive
from foretell.distributions.sums import independent_sum
from foretell.distributions.views import View


class Independent(View, Predictive):
    """The rows of `marginal`, which came from those of `source` and can be added up by the same columns."""

    def __init__(self, marginal: ClosedForm, source: Predictive) -> None:
        self.marginal, self._law, self._source = marginal, marginal, source

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        return self._law._rvs(size, rng)

    def _variance_parts(self) -> tuple[Floats, Floats]:
        return np.zeros(self.shape), self._var()

    def _plug_in(self, at: Any) -> Distribution:
        return self

    def _cov(self) -> Floats:
        return np.diag(np.broadcast_to(self._var(), self.shape))

    def _column(self, name: str) -> NDArray[Any]:
        return self._source._column(name)

    def _total(self, codes: Ints, count: int) -> Any:
        return independent_sum(self._law._take(np.arange(len(codes))), codes, count)

    def _take(self, index: Ints) -> Independent:
        return Independent(self._law._take(index), self._source._take(index))  # type: ignore[arg-type]
