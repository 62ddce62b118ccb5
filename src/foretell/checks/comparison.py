"""Rank models by how well they predict rows that they have not seen."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from foretell.arrays import Floats
from foretell.errors import InputError
from foretell.scores.validation import Validation


class Validated(Protocol):
    """A fitted model."""

    def loo(self) -> Validation: ...


def compare(models: Mapping[str, Validated | Validation]) -> Any:
    """Return a table of models, best first, from fitted models or the results of `loo` or `forecast_check`.

    `difference` is a model's `elpd` less the best one's; beyond about twice `difference_se` it is clearly worse.
    `weight` is its share in the mixture that predicts best (stacking: Yao, Vehtari, Simpson and Gelman, 2018).

    >>> import foretell as ft
    >>> stays = [1, 2, 1, 1, 4, 1, 2, 2, 0, 3, 6, 2, 1, 3]
    >>> priors = {"long": ft.GammaPoisson(500, 100), "vague": ft.GammaPoisson(0.001, 0.001)}
    >>> ft.compare({name: ft.loo(stays, prior=prior) for name, prior in priors.items()})["model"].to_list()
    ['vague', 'long']
    """
    if not isinstance(models, Mapping) or not models:
        raise InputError('compare takes a dict of named models, such as {"simple": model_a, "full": model_b}')
    results = {str(name): _validation(name, model) for name, model in models.items()}
    ranked = dict(sorted(results.items(), key=lambda entry: -entry[1].elpd))
    best_name, best = next(iter(ranked.items()))
    for name, result in ranked.items():
        _require_same_rows(f"models {best_name!r} and {name!r}", best, result)
    if not np.isfinite(best.elpd):
        raise InputError("every model gives some outcome no chance at all, so none is best; try another family")
    scores = np.array([result.pointwise[best.scored] for result in ranked.values()])
    columns = {
        "model": list(ranked),
        "elpd": np.array([result.elpd for result in ranked.values()]),
        "difference": np.array([result.elpd - best.elpd for result in ranked.values()]),
        "difference_se": np.array([best.standard_error(other.pointwise - best.pointwise) for other in ranked.values()]),
        "weight": stacking_weights(scores, best.repeats),
    }
    import polars as pl

    return getattr(next(iter(models.values())), "frames", pl.DataFrame)(columns)


def stacking_weights(scores: Floats, repeats: Floats) -> Floats:
    """Return the weights of the mixture with the best log score, from log densities of shape (models, rows)."""
    from scipy.optimize import minimize

    densities, shares = np.exp(scores - scores.max(axis=0)), repeats / repeats.sum()

    # With the sum of the weights added to the loss, the optimum has them sum to 1, and only bounds remain.
    def loss(weights: Floats) -> tuple[float, Floats]:
        mixture = weights @ densities
        return float(weights.sum() - shares @ np.log(mixture)), 1 - densities @ (shares / mixture)

    start = np.full(len(scores), 1 / len(scores))
    options = {"ftol": 1e-15, "gtol": 1e-10}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(1e-12, None)] * start.size, options=options).x
    weights = np.where(found > 1e-12, found, 0)
    return weights / weights.sum()


def _validation(name: object, model: Validated | Validation) -> Validation:
    if isinstance(model, Validation):
        return model
    if not hasattr(model, "loo"):
        raise InputError(f"{name!r} has the type {type(model).__name__}; give a fitted model, or the result of loo()")
    return model.loo()


def _require_same_rows(pair: str, a: Validation, b: Validation) -> None:
    if not np.array_equal(a.scored, b.scored):
        raise InputError(
            f"{pair} were scored on different rows ({a.scored.sum():,} and {b.scored.sum():,} of them); "
            "fit both to the same table, without the rows where either has a missing value"
        )
    if not np.allclose(a.outcome[a.scored], b.outcome[b.scored], rtol=1e-12, atol=0):
        raise InputError(f"{pair} have different outcomes; fit both to the same column, with the rows in one order")
    if not np.array_equal(a.repeats, b.repeats):
        raise InputError(f"{pair} have different freq_weights; fit both with the same ones")
    if not np.array_equal(np.asarray(a.groups), np.asarray(b.groups)):
        raise InputError(f"{pair} left out different groups of rows; give both the same group")
