import numpy as np
import polars as pl
import pytest

import foretell as ft
from tests.models.cases import KINDS, NEW, fit, refit, rows_of, stated, table
from tests.reference import load_case, needs_reference

HALF_AND_TWICE = {
    "normal(0, 2)": ("normal(0, 1)", "normal(0, 4)"),
    "exponential(1)": ("exponential(2)", "exponential(0.5)"),
    "half_normal(0.7)": ("half_normal(0.35)", "half_normal(1.4)"),
    "gamma(4, 1)": ("gamma(16, 4)", "gamma(1, 0.25)"),
    "gamma(2, 1)": ("gamma(8, 4)", "gamma(0.5, 0.25)"),
    "beta(2, 3)": ("beta(8, 12)", "beta(0.5, 0.75)"),
}


def kinds_found(model):
    return [finding.kind for finding in model.check() if finding.kind.startswith("prior")]


@pytest.mark.parametrize(
    "kind",
    ["gaussian", "gamma", "bernoulli", "rate", "probability", "grouped_gaussian", "grouped_poisson", "by_gaussian"],
)
def test_sensitivity_matches_refits(kind):
    data, priors = rows_of(kind)[::5], stated(*KINDS[kind][:2])
    model = refit(kind, data)
    law, found = model.predict(NEW), dict(model.sensitivity(NEW).rows())
    points = law.ppf(np.linspace(0.01, 0.99, 25)[:, None])
    points = np.vstack([points, points - 1]) if law.discrete else points
    assert found.keys() == priors.keys()
    for name, text in priors.items():
        others = [refit(kind, data, priors=priors | {name: other}).predict(NEW) for other in HALF_AND_TWICE[text]]
        assert found[name] == pytest.approx(
            max(np.abs(o.cdf(points) - law.cdf(points)).max() for o in others), abs=0.01
        )


@needs_reference
@pytest.mark.parametrize(("name", "low", "high"), [("iris", 0.03, 1), ("wells", 0, 0.005)])
def test_sensitivity_on_real_data(name, low, high):
    case, train, new = load_case(name)
    model = ft.fit(case["formula"], train, family=case["family"], priors=case["priors"])
    assert low < model.sensitivity(new)["change"].max() < high


@pytest.mark.parametrize(
    ("family", "formula", "priors"),
    [
        ("gaussian", "y ~ x", {"x": "normal(-3, 0.3)"}),
        ("gaussian", "y ~ x", {"sigma": "exponential(100)"}),
        ("poisson", "y ~ x", {"Intercept": "normal(5, 0.5)"}),
        ("poisson", "y ~ 1", {"rate": "gamma(100, 5)"}),
        ("binomial", "y ~ 1", {"probability": "beta(2, 60)"}),
        ("gaussian", "y ~ x", {"x": "normal(-3, 0.01)"}),
        ("gaussian", "y ~ x", {"sigma": "uniform(0.01, 0.2)"}),
    ],
)
def test_a_prior_that_the_data_contradict_is_named(family, formula, priors):
    findings = {finding.kind: finding for finding in fit(family, formula, table(family), priors=priors).check()}
    assert repr(next(iter(priors))) in findings["prior_conflict"].evidence


def test_predictions_that_rest_on_a_prior_are_found():
    assert kinds_found(fit("gaussian", "y ~ x", table("gaussian", 6), priors={"coef": "normal(0, 0.5)"})) == [
        "prior_sensitivity"
    ]


@pytest.mark.parametrize(
    "kind", ["gaussian", "poisson", "bernoulli", "gamma", "rate", "grouped_gaussian", "by_poisson"]
)
def test_weak_priors_raise_no_finding(kind):
    data = table(KINDS[kind][0], 300, spread=0.5 * ("grouped" in kind))
    assert kinds_found(refit(kind, data)) == kinds_found(refit(kind, data, priors=None)) == []


def test_default_priors_predict_on_the_scale_of_the_data():
    data = table("gaussian").with_columns(1000 + 50 * pl.col("y"))
    lower, upper = fit("gaussian", "y ~ x", data).prior_predictive(NEW[0])[0].interval()
    assert -2000 < lower < data["y"].min() < data["y"].max() < upper < 4000


@pytest.mark.parametrize("text", ["uniform(0, 100)", "uniform(0, 1e6)", "half_normal(1e4)", "exponential(1e-4)"])
def test_a_vague_prior_is_no_finding(text):
    assert kinds_found(fit("gaussian", "y ~ x", table("gaussian"), priors={"sigma": text})) == []


def test_sensitivity_needs_a_row():
    with pytest.raises(ft.InputError, match="no rows"):
        ft.fit("y ~ x", {"x": [1, 2, 3], "y": [1, 3, 2]}, family="gaussian").sensitivity({"x": []})
