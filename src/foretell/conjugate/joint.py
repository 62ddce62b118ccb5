"""Laws that come from a conjugate model, and so can be drawn together with any other from that model."""

from collections.abc import Sequence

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
        if not isinstance(other, FromModel) or other.model is not self.model or self._apart_from(other):
            return None

        def sampler(size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
            first, second = _draw_together([self, other], size, rng)
            return first, second

        return sampler

    def _given(self, other: Distribution) -> Conditional | None:
        if isinstance(other, FromModel) and self._apart_from(other):
            return lambda _, rows: self.marginal._take(rows)
        return None

    def _apart_from(self, other: FromModel) -> bool:
        return not np.isin(self.owner, other.owner).any()


def _draw_together(laws: Sequence[FromModel], size: int, rng: np.random.Generator) -> list[Floats]:
    models = np.unique(np.concatenate([law.owner for law in laws]))
    theta = laws[0].model._pick(models)._draw(size, rng)
    return [law._draws_given(theta, np.searchsorted(models, law.owner), rng) for law in laws]
