"""Bayesian prediction: the whole distribution of what comes next, from a table and a formula."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from foretell.errors import AccuracyWarning, DataWarning, InputError

if TYPE_CHECKING:
    from foretell.checks.comparison import compare
    from foretell.conjugate import (
        BetaBinomial,
        DirichletMultinomial,
        GammaExponential,
        GammaPoisson,
        LinearModel,
        NormalInverseGamma,
        NormalNormal,
        log_evidence,
        loo,
    )
    from foretell.distributions.base import Distribution
    from foretell.distributions.contrasts import difference, prob_greater, ratio
    from foretell.distributions.predictive import Predictive
    from foretell.models.custom import fit_custom, from_draws
    from foretell.models.fitting import fit
    from foretell.models.loading import load
    from foretell.models.model import Model
    from foretell.priors.text import prior
    from foretell.tables.source import open_table

__all__ = [
    "AccuracyWarning",
    "BetaBinomial",
    "DataWarning",
    "DirichletMultinomial",
    "Distribution",
    "GammaExponential",
    "GammaPoisson",
    "InputError",
    "LinearModel",
    "Model",
    "NormalInverseGamma",
    "NormalNormal",
    "Predictive",
    "compare",
    "difference",
    "fit",
    "fit_custom",
    "from_draws",
    "load",
    "log_evidence",
    "loo",
    "open_table",
    "prior",
    "prob_greater",
    "ratio",
]

# Imports are most of a small run, so each name is loaded when first used. The rest come from `conjugate`.
_HOMES = {
    "Distribution": "distributions.base",
    "Model": "models.model",
    "Predictive": "distributions.predictive",
    "compare": "checks.comparison",
    "difference": "distributions.contrasts",
    "fit": "models.fitting",
    "fit_custom": "models.custom",
    "from_draws": "models.custom",
    "load": "models.loading",
    "open_table": "tables.source",
    "prior": "priors.text",
    "prob_greater": "distributions.contrasts",
    "ratio": "distributions.contrasts",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'foretell' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"foretell.{_HOMES.get(name, 'conjugate')}"), name)
        return value


def __dir__() -> list[str]:
    return __all__
