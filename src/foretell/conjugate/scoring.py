"""Exact scores of a conjugate model against data."""

from inspect import signature
from typing import TYPE_CHECKING, Any

import numpy as np

from foretell.conjugate.model import ConjugateModel
from foretell.distributions.arguments import Values, result
from foretell.distributions.base import quiet
from foretell.errors import InputError

if TYPE_CHECKING:
    from foretell.scores.validation import Validation


@quiet
def loo(*data: Any, prior: ConjugateModel, **named: Any) -> Validation:
    """Predict each observation from `prior` and all the others. The data are passed as to `prior.update`.

    >>> import foretell as ft
    >>> round(loo([3, 5, 4], trials=10, prior=ft.BetaBinomial(1, 1)).elpd, 3)
    -5.298
    """
    return _checked(prior)._loo(**_arguments(prior, data, named))


@quiet
def log_evidence(*data: Any, prior: ConjugateModel, **named: Any) -> Values:
    """Return log p(y) under `prior`, one value for each model. The data are passed as to `prior.update`.

    >>> import foretell as ft
    >>> round(float(np.exp(log_evidence(3, trials=9, prior=ft.BetaBinomial(1, 1)))), 6)
    0.1
    """
    _checked(prior)._require_proper("give the evidence")
    found = prior._log_evidence(**_arguments(prior, data, named))
    return result(found, np.shape(found))


def _checked(prior: object) -> ConjugateModel:
    if not isinstance(prior, ConjugateModel):
        raise InputError(
            f"prior has type {type(prior).__name__}; give a conjugate model such as GammaPoisson(1, 1), "
            "or for a fitted model call its own loo()"
        )
    return prior


def _arguments(prior: Any, data: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    """Return `update`'s arguments by name. The outcome may come first with `X` named, as it does for other models."""
    expected = signature(prior.update)
    if "X" in named and "y" not in named and len(data) == 1:
        named, data = {"y": data[0]} | named, ()
    try:
        return dict(expected.bind(*data, **named).arguments)
    except TypeError as error:
        raise InputError(f"{type(prior).__name__} takes {', '.join(expected.parameters)} ({error})") from None
