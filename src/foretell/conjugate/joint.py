"""Laws that come from a conjugate model, and so can be drawn together with any other from that model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.conjugate.model import ConjugateModel, Theta
from foretell.distributions.base import Conditional, Distribution, JointSampler
from foretell.distributions.views import View


class FromModel(View):
    """Rows that depend on the θ of the models at `owner`, in the batch `model`."""

    model: ConjugateModel
    owner: Ints

    def _draws_given(self, theta: Theta, column: Ints, rng: np.random.Generator) -> Floats:
        """Return one draw of the rows for each draw of θ. `column` says where each owner's θ is."""
        raise NotImplementedError

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        return _draw_together([self], size, rng)[0].reshape(size, *self.shape)

    def _joint(self, other: Distribution) -> JointSampler | None:
        other = _inner(other)
        is_linked = isinstance(other, FromModel) and other.model is self.model and not self._apart_from(other)
        return _draw_together if is_linked else None

    def _given(self, other: Distribution) -> Conditional | None:
        if isinstance(other, FromModel) and self._apart_from(other):
            return lambda _, rows: self.marginal._take(rows)
        return None

    def _apart_from(self, other: FromModel) -> bool:
        return not np.isin(self.owner, other.owner).any()


def _inner(law: Distribution) -> Any:
    """Look through a view that only adds a table's columns to a model's rows."""
    return law.marginal if isinstance(law, View) and not isinstance(law, FromModel) else law


def _draw_together(views: Sequence[Distribution], size: int, rng: np.random.Generator) -> list[Floats]:
    laws = [_inner(view) for view in views]
    models = np.unique(np.concatenate([law.owner for law in laws]))
    theta = laws[0].model._pick(models)._draw(size, rng)
    return [law._draws_given(theta, np.searchsorted(models, law.owner), rng) for law in laws]
