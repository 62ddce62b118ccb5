"""Small simulated tables, and one fitted model of every kind."""

from functools import cache

import numpy as np
import polars as pl
from scipy import special

import foretell as ft

FAMILIES = ("gaussian", "student_t", "lognormal", "gamma", "bernoulli", "binomial", "poisson", "negative_binomial")
LEVELS = np.array([0.025, 0.2, 0.5, 0.8, 0.975])[:, None]
# Groups "a" and "b" are known; "new" and "other" are not.
NEW = pl.DataFrame(
    {
        "x": [0.0, 1.5, -1.0, 0.5, 0.5],
        "g": ["a", "new", "new", "other", "b"],
        "h": ["u", "v", "new", "u", "new"],
        "site": ["p", "q", "p", "q", "q"],
        "n": [5, 10, 20, 8, 8],
    }
)
KINDS = {family: (family, "y ~ x", None) for family in FAMILIES} | {
    "probability": ("binomial", "y ~ 1", None),
    "rate": ("poisson", "y ~ 1", None),
    "grouped_gaussian": ("gaussian", "y ~ x + (1 | g)", None),
    "grouped_poisson": ("poisson", "y ~ x + (1 | g)", None),
    "grouped_bernoulli": ("bernoulli", "y ~ x + (1 | g)", None),
    "slopes": ("gaussian", "y ~ x + (1 + x | g)", None),
    "crossed": ("poisson", "y ~ x + (1 | g) + (1 | h)", None),
    "by_rate": ("poisson", "y ~ 1", "site"),
    "by_gaussian": ("gaussian", "y ~ x", "site"),
    "by_poisson": ("poisson", "y ~ x", "site"),
}
_OWN_PRIORS = {
    "gaussian": {"sigma": "exponential(1)"},
    "lognormal": {"sigma": "exponential(1)"},
    "student_t": {"sigma": "exponential(1)", "df": "uniform(4, 12)"},
    "gamma": {"shape": "gamma(4, 1)"},
    "negative_binomial": {"shape": "gamma(4, 1)"},
}


def outcomes(family, eta, rng):
    """Draw an outcome for each η, with ten trials for the binomial."""
    return {
        "gaussian": lambda: rng.normal(eta),
        "student_t": lambda: eta + rng.standard_t(4, eta.shape),
        "lognormal": lambda: rng.lognormal(eta, 0.4),
        "gamma": lambda: rng.gamma(4, np.exp(eta) / 4),
        "bernoulli": lambda: rng.binomial(1, special.expit(eta)),
        "binomial": lambda: rng.binomial(10, special.expit(eta)),
        "poisson": lambda: rng.poisson(np.exp(eta)),
        "negative_binomial": lambda: rng.negative_binomial(3, 3 / (3 + np.exp(eta))),
    }[family]()


def table(family, rows=64, seed=0, spread=0.0):
    """Rows with η = 0.5 + 0.5 x plus an effect of `g` whose sd is `spread`."""
    rng, index = np.random.default_rng(seed), np.arange(rows)
    x = rng.normal(size=rows)
    return pl.DataFrame(
        {
            "y": outcomes(family, 0.5 + 0.5 * x + spread * rng.normal(size=8)[index % 8], rng),
            "x": x,
            "g": np.array(list("abcdefgh"))[index % 8],
            "h": rng.choice(list("uvwxyz"), rows),
            "site": np.where(index < 0.45 * rows, "p", "q"),
            "n": np.full(rows, 10),
            "day": index,
        }
    )


def stated(family, formula="y ~ x"):
    """Priors that do not depend on the data."""
    if formula == "y ~ 1" and family in ("poisson", "binomial"):
        return {"rate": "gamma(2, 1)"} if family == "poisson" else {"probability": "beta(2, 3)"}
    return (
        {"coef": "normal(0, 2)"} | _OWN_PRIORS.get(family, {}) | ({"sd": "half_normal(0.7)"} if "|" in formula else {})
    )


def fit(family, formula, data, **options):
    return ft.fit(formula, data, family=family, trials="n" if family == "binomial" else None, **options)


def rows_of(kind):
    family, formula, _ = KINDS[kind]
    return table(family, spread=0.6 if "|" in formula else 0.0)


def refit(kind, data, **options):
    """Fit this kind of model to `data`, under stated priors unless `priors` is given."""
    family, formula, by = KINDS[kind]
    return fit(family, formula, data, **{"by": by, "priors": stated(family, formula)} | options)


@cache
def model_of(kind):
    return refit(kind, rows_of(kind))


def gap(a, b):
    """The largest difference between two cdfs, at the quantiles of the first."""
    points = a.ppf(LEVELS)
    return np.abs(a.cdf(points) - b.cdf(points)).max()


def gap_to_draws(law, draws):
    points = law.ppf(LEVELS if law.shape else LEVELS[:, 0])
    return np.abs((draws[:, None] <= points).mean(axis=0) - law.cdf(points)).max()
