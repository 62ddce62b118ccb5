"""Jointly normal rows from a linear model: its coefficients, and new outcomes."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import add_by_code
from foretell.conjugate.joint import FromModel
from foretell.conjugate.model import Theta
from foretell.conjugate.rules import FINITE
from foretell.distributions.base import Conditional, Distribution
from foretell.distributions.normal import Normal
from foretell.distributions.predictive import Predictive
from foretell.errors import InputError
from foretell.threads import parallel_map, slices

if TYPE_CHECKING:
    from foretell.conjugate.linear_model import LinearModel

_BLOCK = 8192


class LinearCombinations(FromModel):
    """Each row is design @ β, plus the noise of `counts` observations."""

    model: LinearModel

    def __init__(self, model: LinearModel, design: Floats, counts: Floats) -> None:
        self.model, self.owner, self._design = model, np.zeros(1, dtype=np.intp), design
        root, parts = model._root, slices(len(design), _BLOCK)
        self._uncertainty = np.concatenate(parallel_map(lambda part: np.square(design[part] @ root).sum(axis=1), parts))
        self._counts, self._noise = counts, counts * model.noise_sd**2 + 0 * self._uncertainty
        self.marginal = Normal(design @ model.coef, np.sqrt(self._uncertainty + self._noise))

    def _take(self, index: Ints) -> Self:
        return type(self)(self.model, self._design[index], self._counts[index])

    def _draws_given(self, theta: Theta, column: Ints, rng: np.random.Generator) -> Floats:
        means = theta[0] @ self._design.T
        return means + np.sqrt(self._noise) * rng.standard_normal(means.shape)

    def _given(self, other: Distribution) -> Conditional | None:
        if not isinstance(other, LinearCombinations):
            return None
        mine, theirs = self._design @ self.model._root, other._design @ self.model._root
        slope = (mine * theirs).sum(axis=1) / other._var()
        sd = np.sqrt(np.square(mine - slope[:, None] * theirs).sum(axis=1) + self._noise + slope**2 * other._noise)
        return lambda values, rows: Normal(self._mean()[rows] + slope[rows] * (values - other._mean()[rows]), sd[rows])


class LinearRows(LinearCombinations, Predictive):
    """New outcomes, or sums of them."""

    def _variance_parts(self) -> tuple[Floats, Floats]:
        return self._uncertainty.copy(), self._noise.copy()

    def _cov(self) -> Floats:
        loadings = self._design @ self.model._root
        return loadings @ loadings.T + np.diag(self._noise)

    def _plug_in(self, at: Any) -> Distribution:
        coef = self.model.coef if at is None else np.atleast_1d(FINITE.check(at, "at"))
        if coef.shape != self.model.coef.shape:
            raise InputError(
                f"at has shape {coef.shape}; give one value for each of the {self.model.coef.size} coefficients"
            )
        return Normal(self._design @ coef, np.sqrt(self._noise))

    def _total(self, codes: Ints, count: int) -> LinearRows:
        design = np.column_stack([np.bincount(codes, column, count) for column in self._design.T])
        return LinearRows(self.model, design, add_by_code(self._counts, codes, count))
