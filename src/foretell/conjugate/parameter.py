"""The law of one part of a conjugate model's θ."""

from typing import Any

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.conjugate.joint import FromModel
from foretell.conjugate.model import ConjugateModel, Theta
from foretell.distributions.base import Conditional, Distribution
from foretell.distributions.closed import ClosedForm


class Parameter(FromModel):
    """One row for each model at `owner`, following the closed form `marginal`."""

    marginal: ClosedForm

    def __init__(self, model: ConjugateModel, part: int, marginal: ClosedForm, owner: Ints) -> None:
        self.model, self.marginal, self.owner, self._part = model, marginal, owner, part

    @property
    def law(self) -> str:
        """The name of the closed form, such as "beta"."""
        return self.marginal.law

    @property
    def parameters(self) -> tuple[Any, ...]:
        """The parameters of the closed form."""
        return self.marginal.parameters

    def _draws_given(self, theta: Theta, column: Ints, rng: np.random.Generator) -> Floats:
        return theta[self._part][:, column]

    def _given(self, other: Distribution) -> Conditional | None:
        # Rows of one parameter are either the same variable or independent.
        if isinstance(other, Parameter) and other._part == self._part:
            return lambda _, rows: self.marginal._take(rows)
        return super()._given(other)

    def _take(self, index: Ints) -> Parameter:
        return Parameter(self.model, self._part, self.marginal._take(index), self.owner[index])
