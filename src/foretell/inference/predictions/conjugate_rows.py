"""A conjugate model's predictions for rows that came in a table."""

from typing import Any

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.base import Conditional, Distribution, JointSampler
from foretell.distributions.predictive import Predictive
from foretell.distributions.views import View
from foretell.inference.predictions.targets import Targets


class ConjugateRows(View, Predictive):
    """The conjugate predictive itself, but that `total(by=...)` can name any column of the table."""

    marginal: Predictive

    def __init__(self, marginal: Predictive, targets: Targets) -> None:
        self.marginal, self.targets = marginal, targets

    def _column(self, name: str) -> np.ndarray:
        return self.targets.column(name)

    def _take(self, index: Ints) -> ConjugateRows:
        return ConjugateRows(self.marginal._take(index), self.targets.take(index))  # type: ignore[arg-type]

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        return self.marginal._rvs(size, rng)

    def _variance_parts(self) -> tuple[Floats, Floats]:
        return self.marginal._variance_parts()

    def _plug_in(self, at: Any) -> Distribution:
        return self.marginal._plug_in(at)

    def _cov(self) -> Floats:
        return self.marginal._cov()

    def _total(self, codes: Ints, count: int) -> Predictive:
        return self.marginal._total(codes, count)

    def _joint(self, other: Distribution) -> JointSampler | None:
        return self.marginal._joint(_inner(other))

    def _given(self, other: Distribution) -> Conditional | None:
        return self.marginal._given(_inner(other))


def _inner(law: Distribution) -> Distribution:
    return law.marginal if isinstance(law, ConjugateRows) else law
