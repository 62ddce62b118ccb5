"""Models of observations that are alike given θ: updating, predicting and scoring, written once for all five."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Bools, Floats
from foretell.conjugate.model import ConjugateModel, Theta
from foretell.conjugate.parameter import Parameter
from foretell.conjugate.rules import Rule, warn_of_missing
from foretell.conjugate.shared_rows import SharedRows
from foretell.distributions.arguments import checked_size, common_shape
from foretell.distributions.base import Distribution, quiet
from foretell.distributions.closed import ClosedForm
from foretell.distributions.predictive import Predictive
from foretell.errors import InputError

if TYPE_CHECKING:
    from foretell.scores.validation import Validation

# Adds up a statistic of the observations, along the last axis.
type Adder = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False, repr=False)
class Exchangeable(ConjugateModel):
    """An observation has a `size` (trials, exposure, or how many are added up), and the sum of two is another."""

    # The rule for each part of a known θ.
    _theta_rules: ClassVar[tuple[Rule, ...]]

    # What a model supplies.

    def _observed(self, *data: Any, **named: Any) -> dict[str, Floats]:
        """Return `update`'s arguments by name, checked one by one."""
        raise NotImplementedError

    def _absorb(self, add: Adder, *data: Floats) -> Self:
        """Return the posterior, given the observations and a way to add up their statistics."""
        raise NotImplementedError

    def _after(self, total: Floats, size: Floats) -> Self:
        """Return the posterior after one observation of this size, which may be zero."""
        return self._absorb(np.asarray, total, size)

    def _laws(self) -> tuple[ClosedForm, ...]:
        """Return the marginal law of each part of θ."""
        raise NotImplementedError

    def _predictive(self, size: Floats) -> ClosedForm:
        raise NotImplementedError

    def _likelihood(self, theta: Theta, size: Floats) -> ClosedForm:
        raise NotImplementedError

    def _unit_variances(self) -> tuple[Floats, Floats]:
        """Return Var E[Z | θ] and E Var[Z | θ] for an observation of size 1."""
        raise NotImplementedError

    def _size(self, *data: Floats) -> Floats:
        return np.ones(())

    def _log_score(self, law: Distribution, *data: Floats) -> Floats:
        return law._log_density(data[0])

    def _typical(self) -> Theta:
        """Return the posterior mean of θ."""
        return tuple(law._mean() for law in self._laws())

    def _log_prior(self, theta: Theta) -> Floats:
        return self._laws()[0].logpdf(theta[0])

    def _draw(self, size: int, rng: np.random.Generator) -> Theta:
        return (self._laws()[0]._rvs(size, rng),)

    # Updating.

    def _data(self, named: dict[str, Floats], separately: bool = False) -> tuple[list[Floats], Bools]:
        """Return the observations, along the last axis and with zeros for missing ones, and which are present."""
        shape = common_shape(**{name: values.shape for name, values in named.items()})
        arrays = [np.broadcast_to(values, shape) for values in named.values()]
        if separately or not shape:
            arrays = [values[..., None] for values in arrays]
        models = common_shape(**{"the data's models": arrays[0].shape[:-1], "the batch": self._batch})
        if len(models) > 1:
            limit = "one axis, the models" if separately else "two axes: models, then observations"
            raise InputError(f"the data have shape {shape}, but can have at most {limit}; reshape them")
        present = np.ones(arrays[0].shape, dtype=bool)
        if any(np.isnan(values).any() for values in named.values()):
            present = ~np.isnan(arrays).any(axis=0)
            # Gaps at the end of a batch's rows only pad them to one length.
            is_padded = present.ndim == 2 and not separately and present[:, -1].any()
            counted = np.logical_or.accumulate(present[:, ::-1], axis=1)[:, ::-1] if is_padded else slice(None)
            warn_of_missing(~present[counted], "left out")
            arrays = [np.where(present, values, 0.0) for values in arrays]
        return arrays, present

    def _reshaped(self, change: Callable[[Floats], Floats]) -> Self:
        return self._trusted(*(change(np.asarray(values)) for values in self._state.values()))

    def _posterior(self, data: list[Floats], present: Bools, add: Adder) -> Self:
        """Return the posterior, with a last axis on its fields like that of `add`'s result."""
        masked = add if present.all() else lambda values: add(np.where(present, values, 0.0))
        return self._reshaped(lambda values: values[..., None])._absorb(masked, *data)

    @quiet
    def _update(self, named: dict[str, Floats], separately: bool = False) -> Self:
        posterior = self._posterior(*self._data(named, separately), _pooled)._reshaped(lambda values: values[..., 0])
        for name, rule in self._rules.items():  # a sum can overflow
            rule.check(getattr(posterior, name), name)
        return posterior

    # Predicting.

    def _parameter(self, part: int) -> Distribution:
        return Parameter(self, part, self._spread(self._laws()[part]), np.arange(np.prod(self._batch, dtype=int)))

    def _spread(self, law: ClosedForm) -> ClosedForm:
        """Return `law` with one row for each model, even if its own parameters are the same for all."""
        return law if law.shape == self._batch else law._take(np.zeros(self._batch, dtype=np.intp))

    def _predict(self, repeats: int | None, name: str = "size", size: Floats | None = None) -> Predictive:
        self._require_proper("predict")
        size = np.ones(()) if size is None else np.array(size)
        if size.ndim > 1:
            raise InputError(f"{name} has shape {size.shape}; give one number, or a flat list of them")
        shape = common_shape(**{name: size.shape, "the batch": self._batch})
        warn_of_missing(np.isnan(size), "predicted as NaN")
        if repeats is None and shape == self._batch:
            return SharedRows(self, None, size)
        owner = np.broadcast_to(np.arange(self._batch[0]) if self._batch else np.intp(0), shape or (1,))
        times = 1 if repeats is None else checked_size(repeats, "repeats", 1)
        return SharedRows(self, np.repeat(owner, times), np.repeat(np.broadcast_to(size, owner.shape), times))

    def _predict_rows(self, index: ArrayLike, size: Floats) -> Predictive:
        owner, models = np.asarray(index), self._batch[0] if self._batch else 1
        if owner.ndim != 1 or owner.dtype.kind not in "iu" or ((owner < 0) | (owner >= models)).any():
            raise InputError(f"index must be a flat list of model numbers, from 0 to {models - 1}")
        if common_shape(index=owner.shape, sizes=size.shape) != owner.shape:
            raise InputError(f"there are {owner.size} rows in index; give one size, or one for each")
        self._require_proper("predict", owner)
        return SharedRows(self, owner.astype(np.intp), np.array(size))

    def _known(self, at: Any) -> Theta:
        """Return a θ that the user gave, checked."""
        names = self._parameter_names
        parts = [at] if len(names) == 1 else at
        if isinstance(at, dict):
            parts = [at[name] for name in names] if set(at) == set(names) else []
        if not isinstance(parts, list | tuple) or len(parts) != len(names):
            raise InputError(f"at is {at!r}; give a value for {' and '.join(names)}")
        checks = zip(self._theta_rules, parts, names, strict=True)
        theta = tuple(rule.check(part, f"at ({name})") for rule, part, name in checks)
        if any(part.shape not in {(), self._batch} for part in theta):
            raise InputError("at must hold one value of θ, or one for each model of a batch")
        return theta

    # Scoring.

    def _loo(self, *data: Any, **named: Any) -> Validation:
        from foretell.scores.validation import Validation

        arrays, present = self._data(self._observed(*data, **named))
        if not present.any():
            raise InputError("there are no observations to leave out; pass at least one")
        without = self._posterior(arrays, present, _others)
        shape = np.broadcast_shapes(without._batch, present.shape)

        def flat(values: Any) -> Any:
            return np.broadcast_to(values, shape).ravel()

        without, arrays, present = without._reshaped(flat), list(map(flat, arrays)), flat(present)
        if np.any(without._improper() & present):
            raise InputError("without one of these rows the model is still improper; add data, or use a proper prior")
        law = without._predictive(np.where(present, self._size(*arrays), np.nan))
        outcome = np.where(present, self._outcome(law, *arrays), np.nan)
        return Validation(outcome, np.where(present, self._log_score(law, *arrays), np.nan), lambda: law)

    def _outcome(self, law: Distribution, *data: Floats) -> Floats:
        """Return the values to check the left-out predictions `law` against."""
        return data[0]

    def _log_evidence(self, *data: Any, **named: Any) -> Floats:
        # p(y) = p(y | θ) p(θ) / p(θ | y) at any θ; at the posterior's centre no term is extreme.
        arrays, present = self._data(self._observed(*data, **named))
        posterior = self._posterior(arrays, present, _pooled)
        theta = posterior._typical()
        scores = self._log_score(posterior._likelihood(theta, self._size(*arrays)), *arrays)
        prior = self._reshaped(lambda values: values[..., None])._log_prior(theta)
        return (_pooled(np.where(present, scores, 0.0)) + (prior - posterior._log_prior(theta)))[..., 0]


def _pooled(values: Floats) -> Floats:
    return values if values.shape[-1] == 1 else values.sum(axis=-1, keepdims=True)


def _others(values: Floats) -> Floats:
    """Return each sum without its own term: those before plus those after, as subtracting an outlier loses digits."""
    found = np.zeros(values.shape)
    found[..., 1:] = np.cumsum(values[..., :-1], axis=-1)
    found[..., :-1] += np.cumsum(values[..., :0:-1], axis=-1)[..., ::-1]
    return found
