"""New observations from exchangeable models. Rows of one model share its θ."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import add_by_code
from foretell.conjugate.model import Theta
from foretell.conjugate.totals import ModelRows
from foretell.distributions.base import Conditional, Distribution, quiet
from foretell.distributions.closed import ClosedForm

if TYPE_CHECKING:
    from foretell.conjugate.exchangeable import Exchangeable


class SharedRows(ModelRows):
    """Rows of these sizes from the models at `owner`; None stands for one row from each model."""

    model: Exchangeable

    @quiet
    def __init__(self, model: Exchangeable, owner: Ints | None, size: Floats) -> None:
        self.model, self._owner, self._size = model, owner, size
        # Each row's own model.
        self._models = model if owner is None else model._pick(owner)
        self.marginal = self._models._spread(self._models._predictive(size))

    @cached_property
    def owner(self) -> Ints:  # type: ignore[override]
        return np.arange(len(self) if self.shape else 1) if self._owner is None else self._owner

    @property
    def _sizes(self) -> Floats:
        return np.broadcast_to(self._size, self.shape or (1,))

    def _take(self, index: Ints) -> SharedRows:
        return SharedRows(self.model, self.owner[index], self._sizes[index])

    def _merged(self, codes: Ints, owner: Ints) -> SharedRows:
        return SharedRows(self.model, owner, add_by_code(self._sizes, codes, owner.size))

    def _draws_given(self, theta: Theta, column: Ints, rng: np.random.Generator) -> Floats:
        return self._models._likelihood(tuple(part[:, column] for part in theta), self._size)._rvs(1, rng)[0]

    def _variance_parts(self) -> tuple[Floats, Floats]:
        parameter, noise = self._models._unit_variances()
        return self._size**2 * parameter, self._size * noise

    def _cov(self) -> Floats:
        between = np.outer(self._sizes * self._models._unit_variances()[0], self._sizes)
        cov = np.where(self.owner[:, None] == self.owner, between, 0 * np.outer(self._sizes, self._sizes))
        np.fill_diagonal(cov, self._var())
        return cov

    def _plug_in(self, at: Any) -> ClosedForm:
        if at is None:
            theta = self._models._typical()
        else:
            theta = tuple(part[self.owner] if part.ndim else part for part in self.model._known(at))
        return self._models._spread(self._models._likelihood(theta, self._size))

    def _given(self, other: Distribution) -> Conditional | None:
        if not isinstance(other, SharedRows):
            return super()._given(other)
        shared = self.owner == other.owner

        def given(values: Floats, rows: Ints) -> Distribution:
            # Seeing the other row is one more update, of size zero where it has another model.
            seen = np.where(shared[rows], values, 0.0), shared[rows] * other._sizes[rows]
            return self._models._pick(rows)._after(*seen)._predictive(self._sizes[rows])

        return given
