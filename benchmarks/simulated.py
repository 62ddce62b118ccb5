"""Seeded tables for the speed benchmarks, and foretell's fit of each."""

import numpy as np
import polars as pl
from scipy import special

import foretell as ft

GROUP_SIZE, TRIALS = 20, 12
OWN = {"sigma": 0.7, "df": 4.0, "shape": 3.0}


def outcomes(family: str, eta: np.ndarray, own: dict[str, float], rng: np.random.Generator) -> np.ndarray:
    """Drawn by NumPy, and so independently of foretell's own families."""
    match family:
        case "gaussian":
            return rng.normal(eta, own["sigma"])
        case "student_t":
            return eta + own["sigma"] * rng.standard_t(own["df"], eta.shape)
        case "lognormal":
            return rng.lognormal(eta, own["sigma"])
        case "gamma":
            return rng.gamma(own["shape"], np.exp(eta) / own["shape"])
        case "bernoulli" | "binomial":
            return rng.binomial(TRIALS if family == "binomial" else 1, special.expit(eta))
        case "poisson":
            return rng.poisson(np.exp(eta))
    return rng.negative_binomial(own["shape"], own["shape"] / (own["shape"] + np.exp(eta)))


def _predictors(rows, columns, rng):
    """Return standard normal columns, and a linear predictor of them whose standard deviation is about 0.6."""
    values = {f"x{j}": rng.standard_normal(rows) for j in range(columns)}
    slopes = np.linspace(-1, 1, columns) / np.sqrt(columns)
    return values, 1 + sum(slope * x for slope, x in zip(slopes, values.values(), strict=True))


def linear_table(rows, columns=50, seed=0):
    rng = np.random.default_rng(seed)
    values, eta = _predictors(rows, columns, rng)
    return pl.DataFrame(values | {"y": rng.normal(eta)})


def poisson_table(rows, columns=30, seed=0):
    rng = np.random.default_rng(seed)
    values, eta = _predictors(rows, columns, rng)
    return pl.DataFrame(values | {"y": rng.poisson(np.exp(eta))})


def grouped_table(rows):
    """Yes/no outcomes in groups of about twenty rows."""
    rng = np.random.default_rng(0)
    x, group = rng.standard_normal(rows), rng.integers(rows // GROUP_SIZE, size=rows)
    eta = -0.5 + 0.5 * x + 0.8 * rng.standard_normal(rows // GROUP_SIZE)[group]
    return pl.DataFrame({"x": x, "group": group, "y": (rng.logistic(size=rows) < eta).astype(np.int64)})


def design_matrix(table):
    """The predictors as the array that a peer takes, made outside its timing."""
    return table.drop("y").to_numpy()


def checked(model):
    """Return the model once it has checked itself, so that a timing includes the check."""
    if model.diagnostics.verdict == "doubtful":
        raise AssertionError(f"the fit is doubtful: {model.diagnostics}")
    return model


def fit_linear(table):
    return checked(ft.fit("y ~ .", table, family="gaussian"))


def fit_poisson(table):
    return checked(ft.fit("y ~ .", table, family="poisson"))


def fit_grouped(table):
    return checked(ft.fit("y ~ x + (1 | group)", table, family="bernoulli"))


def moments(model, names):
    """The posterior means and standard deviations of these parameters."""
    laws = [model.parameter(name) for name in names]
    return np.array([law.mean() for law in laws]), np.array([law.std() for law in laws])
