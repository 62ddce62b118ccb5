"""Rebuild a conjugate model from what its `save` wrote."""

from dataclasses import fields
from typing import Any

import numpy as np

from foretell.conjugate.beta_binomial import BetaBinomial
from foretell.conjugate.dirichlet_multinomial import DirichletMultinomial
from foretell.conjugate.gamma_exponential import GammaExponential
from foretell.conjugate.gamma_poisson import GammaPoisson
from foretell.conjugate.linear_model import LinearModel
from foretell.conjugate.model import ConjugateModel
from foretell.conjugate.normal_inverse_gamma import NormalInverseGamma
from foretell.conjugate.normal_normal import NormalNormal
from foretell.errors import InputError

_KINDS: tuple[type[ConjugateModel], ...] = (
    BetaBinomial,
    DirichletMultinomial,
    GammaExponential,
    GammaPoisson,
    LinearModel,
    NormalInverseGamma,
    NormalNormal,
)


def restore(state: Any) -> ConjugateModel:
    """Return the model in a saved `state`, checked as if its parameters had been typed in.

    >>> restore({"model": "GammaPoisson", "fields": {"shape": np.array(9.0), "rate": np.array(4.0)}})
    GammaPoisson(shape=9, rate=4; mean 2.25, sample size 4)
    """
    match state:
        case {"model": str(name), "fields": dict(values)} if all(isinstance(v, np.ndarray) for v in values.values()):
            for kind in _KINDS:
                if kind.__name__ == name and set(kind._rules) <= set(values) <= {field.name for field in fields(kind)}:
                    return kind(**values)
    raise InputError("the file does not hold a conjugate model that this version knows; save the model again")
