"""Distributions that take their marginal laws from another one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foretell.arrays import Floats, Ints
from foretell.distributions.base import Distribution
from foretell.distributions.predictive import Predictive
from foretell.distributions.quadrature import Integrand


class View(Distribution):
    """Each row has the law of that row of `marginal`. A subclass adds how the rows depend on each other."""

    marginal: Distribution

    @property
    def shape(self) -> tuple[int, ...]:
        return self.marginal.shape

    @property
    def discrete(self) -> bool:
        return self.marginal.discrete

    def _fitted(self, values: Floats, argument: tuple[int, ...] = ()) -> Floats:
        """Return the marginal's answer to an argument of that shape, in this view's own shape."""
        return values

    def _logp(self, x: Floats) -> Floats:
        return self._fitted(self.marginal._logp(x), x.shape)

    def _cdf(self, x: Floats) -> Floats:
        return self._fitted(self.marginal._cdf(x), x.shape)

    def _sf(self, x: Floats) -> Floats:
        return self._fitted(self.marginal._sf(x), x.shape)

    def _logcdf(self, x: Floats) -> Floats:
        return self._fitted(self.marginal._logcdf(x), x.shape)

    def _logsf(self, x: Floats) -> Floats:
        return self._fitted(self.marginal._logsf(x), x.shape)

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        return self._fitted(self.marginal._quantile(q, upper), q.shape)

    def _crps(self, y: Floats) -> Floats:
        return self._fitted(self.marginal._crps(y), y.shape)

    def _interval(self, level: float) -> tuple[Floats, Floats]:
        return self._both(self.marginal._interval(level))

    def _support(self) -> tuple[Floats, Floats]:
        return self._both(self.marginal._support())

    def _mean(self) -> Floats:
        return self._fitted(self.marginal._mean())

    def _var(self) -> Floats:
        return self._fitted(self.marginal._var())

    def _mode(self) -> Floats:
        return self._fitted(self.marginal._mode())

    def _expect(self, f: Integrand, rows: Ints) -> Floats:
        return self.marginal._expect(f, rows)

    def _both(self, pair: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
        return self._fitted(pair[0]), self._fitted(pair[1])


def plain(law: Distribution) -> Distribution:
    """Return the marginal laws of a view, or any other distribution as it is."""
    return law.marginal if isinstance(law, View) else law


class OnlyRow(View):
    """A distribution of one row, seen as a single law: scalars in give scalars out."""

    def __init__(self, marginal: Distribution) -> None:
        self.marginal = marginal

    @property
    def shape(self) -> tuple[int, ...]:
        return ()

    def _fitted(self, values: Floats, argument: tuple[int, ...] = ()) -> Floats:
        return np.reshape(values, argument)

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        return self.marginal._rvs(size, rng)[:, 0]

    def _take(self, index: Ints) -> Distribution:
        return self.marginal._take(index)


class OnlyPredictiveRow(OnlyRow, Predictive):
    """A predictive of one row, seen as a single law."""

    marginal: Predictive

    def _variance_parts(self) -> tuple[Floats, Floats]:
        return self._both(self.marginal._variance_parts())

    def _plug_in(self, at: Any) -> Distribution:
        return self.marginal._plug_in(at)._only_row()

    def _total(self, codes: Ints, count: int) -> Predictive:
        return self.marginal

    def _column(self, name: str) -> NDArray[Any]:
        return self.marginal._column(name)
