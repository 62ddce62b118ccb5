"""Each family at some values of its parameters, beside SciPy's law for the same η."""

import numpy as np
import pytest
from scipy import special, stats

from foretell.families import FAMILIES

_SCIPY = {
    "gaussian": lambda eta, sigma: stats.norm(eta, sigma),
    "student_t": lambda eta, sigma, df: stats.t(df, eta, sigma),
    "lognormal": lambda eta, sigma: stats.lognorm(sigma, scale=np.exp(eta)),
    "gamma": lambda eta, shape: stats.gamma(shape, scale=np.exp(eta) / shape),
    "bernoulli": lambda eta, trials: stats.binom(1, special.expit(eta)),
    "binomial": lambda eta, trials: stats.binom(trials, special.expit(eta)),
    "poisson": lambda eta: stats.poisson(np.exp(eta)),
    "negative_binomial": lambda eta, shape: stats.nbinom(shape, shape / (shape + np.exp(eta))),
}


def scipy_law(name, eta, values):
    return _SCIPY[name](eta, **values)


def likelihood(name, values):
    return FAMILIES[name](**{key: np.full(1, float(value)) for key, value in values.items()})


def log_density(law, y):
    return law.logpmf(y) if hasattr(law, "pmf") else law.logpdf(y)


every_likelihood = pytest.mark.parametrize(
    ("name", "values"),
    [
        ("gaussian", {"sigma": 0.7}),
        ("lognormal", {"sigma": 0.7}),
        ("student_t", {"sigma": 0.7, "df": 1.2}),
        ("student_t", {"sigma": 0.05, "df": 5}),
        ("gamma", {"shape": 0.3}),
        ("gamma", {"shape": 4}),
        ("gamma", {"shape": 30_000}),
        ("bernoulli", {"trials": 1}),
        ("binomial", {"trials": 12}),
        ("binomial", {"trials": 100_000}),
        ("poisson", {}),
        ("negative_binomial", {"shape": 0.3}),
        ("negative_binomial", {"shape": 500}),
    ],
    ids=str,
)
