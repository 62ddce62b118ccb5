"""The choice of family, and bad input."""

import numpy as np
import polars as pl
import pytest

import foretell as ft
from tests.models.cases import NEW, fit, gap, model_of, table
from tests.reference import load_case, needs_reference


@pytest.mark.parametrize("family", ["gaussian", "student_t", "bernoulli", "poisson", "negative_binomial"])
def test_auto_finds_the_family_that_made_the_data(family):
    model = ft.fit("y ~ x", table(family, 1500))
    assert model.family == family
    assert model.family_reason
    assert gap(model.predict(NEW), fit(family, "y ~ x", table(family, 1500)).predict(NEW)) < 1e-6


@pytest.mark.parametrize(
    ("family", "draw"),
    [("gamma", lambda rng, n: rng.gamma(1.5, size=n)), ("lognormal", lambda rng, n: rng.lognormal(size=n))],
)
def test_auto_tells_skewed_amounts_apart(family, draw):
    assert ft.fit("y ~ 1", {"y": draw(np.random.default_rng(0), 500)}).family == family


def test_auto_allows_for_groups():
    assert ft.fit("y ~ x + (1 | g)", table("poisson", 300, spread=1.0)).family == "poisson"
    assert ft.fit("y ~ x", table("poisson", 600, spread=1.0), by="g").family == "poisson"


def test_auto_follows_the_other_arguments():
    assert ft.fit("y ~ x", table("binomial"), trials="n").family == "binomial"
    assert ft.fit("y ~ x", table("bernoulli"), exposure="n").family == "poisson"
    assert ft.fit("y ~ x", table("poisson"), priors={"df": 4}).family == "student_t"
    assert ft.fit("y ~ x", table("poisson"), priors={"shape": 4}).family == "negative_binomial"
    assert ft.fit("log(y) ~ x", table("lognormal")).family == "lognormal"


@pytest.mark.parametrize(
    ("no", "yes"), [(False, True), ("No", "Yes"), ("false", "TRUE"), ("alive", "dead"), (0.0, 1.0)]
)
def test_two_values_are_a_yes_or_a_no(no, yes):
    model = ft.fit("y ~ 1", {"y": [yes, no, no, no]})
    assert (model.family, model.predict().mean()) == ("bernoulli", pytest.approx(1.5 / 5))
    assert not isinstance(yes, str) or yes.lower() in repr(model).lower()


@needs_reference
def test_absences_from_school_are_overdispersed():
    case, train, _ = load_case("quine")
    assert ft.fit(case["formula"], train).family == "negative_binomial"
    assert "overdispersion" in [finding.kind for finding in ft.fit(case["formula"], train, family="poisson").check()]


def test_comparison_ranks_fitted_models_and_refuses_other_rows():
    data = table("negative_binomial", 300)
    models = {family: fit(family, "y ~ x", data) for family in ("poisson", "negative_binomial")}
    assert ft.compare(models)["model"].to_list() == ["negative_binomial", "poisson"]
    with pytest.raises(ft.InputError):
        ft.compare(models | {"other": model_of("poisson")})


def with_value(column, value):
    data = table("binomial").with_columns(pl.col("y") + 0.0, w=pl.lit(1.0)).with_columns(pl.col("y").clip(1))
    return data.with_columns(pl.when(pl.col("day") == 41).then(value).otherwise(column).alias(column))


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ x", "y ~ x + (1 | g)"])
@pytest.mark.parametrize("by", [None, "site"])
@pytest.mark.parametrize(
    ("column", "value", "options"),
    [
        ("y", -2, {"family": "poisson"}),
        ("y", 2.5, {"family": "negative_binomial"}),
        ("y", 33, {"trials": "n"}),
        ("y", 0, {"family": "gamma"}),
        ("y", -1, {"family": "lognormal"}),
        ("y", np.inf, {"family": "gaussian"}),
        ("n", -3, {"trials": "n"}),
        ("n", 10.5, {"trials": "n"}),
        ("n", -3, {"family": "poisson", "exposure": "n"}),
        ("n", 0, {"family": "poisson", "exposure": "n"}),
        ("w", -1, {"family": "poisson", "freq_weights": "w"}),
    ],
)
def test_a_bad_value_is_placed(formula, by, column, value, options):
    with pytest.raises(ft.InputError, match=r"row 4[12]") as caught:
        ft.fit(formula, with_value(column, value), by=by, **options)
    assert f"'{column}'" in str(caught.value)


@pytest.mark.parametrize(
    ("formula", "options", "named"),
    [
        ("y ~ nowhere", {}, "nowhere"),
        ("y ~ __import__('os')", {}, "formula"),
        (None, {}, "formula"),
        ("g ~ x", {}, "'g'"),
        ("g ~ x", {"family": "gaussian"}, "'g'"),
        ("y ~ x", {"family": "normal"}, "gaussian"),
        ("y ~ x", {"family": None}, "family"),
        ("y ~ x", {"method": "mcmc"}, "nuts"),
        ("y ~ x", {"family": "binomial"}, "trials"),
        ("y ~ x", {"family": "bernoulli"}, "'y'"),
        ("y ~ x", {"family": "poisson", "trials": "n"}, "trials"),
        ("y ~ x", {"family": "gaussian", "exposure": "n"}, "exposure"),
        ("y ~ x", {"trials": "n", "exposure": "n"}, "exposure"),
        ("y ~ x", {"trials": 10}, "trials"),
        ("y ~ x", {"freq_weights": np.ones(64)}, "freq_weights"),
        ("y ~ x", {"by": "nowhere"}, "nowhere"),
        ("y ~ x", {"by": ["site", "g"]}, "by"),
        ("y ~ x", {"priors": "normal(0, 1)"}, "priors"),
        ("y ~ x", {"priors": {"z": "normal(0, 1)"}}, "'z'"),
        ("y ~ x", {"priors": {"x": "gamma(1, 1)"}}, "'x'"),
        ("y ~ x", {"priors": {"x": "normal(0, -1)"}}, "sd"),
        ("y ~ x", {"priors": {"sd": "exponential(1)"}}, "'sd'"),
        ("y ~ x", {"priors": {"rate": "gamma(1, 1)"}}, "'rate'"),
        ("y ~ x", {"family": "poisson", "priors": {"sigma": 1}}, "'sigma'"),
        ("y ~ x", {"family": "gaussian", "priors": {"sigma": 0}}, "'sigma'"),
        ("y ~ x", {"family": "gaussian", "priors": {"sigma": "uniform(-2, -1)"}}, "'sigma'"),
        ("y ~ x", {"family": "gaussian", "priors": {"sigma": "lkj(2)"}}, "'sigma'"),
        ("y ~ (1 | g)", {"priors": {"sd[h]": 1}}, r"sd\[h\]"),
        ("y ~ (1 + x | g)", {"priors": {"cor": "exponential(1)"}}, "'cor'"),
        ("y ~ 1", {"family": "poisson", "priors": {"rate": "beta(1, 1)"}}, "'rate'"),
        ("y ~ 1", {"family": "poisson", "priors": {"rate": "gamma(1, 1)", "coef": "normal(0, 1)"}}, "rate"),
    ],
)
def test_a_bad_argument_is_named(formula, options, named):
    with pytest.raises(ft.InputError, match=named):
        ft.fit(formula, table("poisson"), **options)


@pytest.mark.parametrize("family", ["auto", "gaussian", "poisson"])
@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ x", "y ~ (1 | g)"])
def test_no_usable_rows(family, formula):
    data = table("poisson").with_columns(w=1)
    for rows in (data[:0], data.with_columns(y=np.nan), data.with_columns(w=0)):
        with pytest.raises(ft.InputError, match="row"):
            ft.fit(formula, rows, family=family, freq_weights="w")


@pytest.mark.parametrize(
    ("kind", "call", "named"),
    [
        ("poisson", lambda model: model.predict(), "x"),
        ("poisson", lambda model: model.predict({"z": [1]}), "'x'"),
        ("poisson", lambda model: model.predict({"x": [1, np.inf]}), "'x'"),
        ("poisson", lambda model: model.predict({"x": ["tall"]}), "tall"),
        ("poisson", lambda model: model.predict(NEW, effects="none"), "zero"),
        ("poisson", lambda model: model.predict(NEW).total(by="nowhere"), "nowhere"),
        ("poisson", lambda model: model.predict(NEW).plug_in({"z": 1}), "Intercept"),
        ("gaussian", lambda model: model.predict(NEW).plug_in({"sigma": -1}), "sigma"),
        ("poisson", lambda model: model.predict_frame(NEW, level=95), "level"),
        ("poisson", lambda model: model.summary(level=95), "level"),
        ("poisson", lambda model: model.parameter("z"), "Intercept"),
        ("poisson", lambda model: model.parameter(), "Intercept"),
        ("poisson", lambda model: model.draws(-1), "size"),
        ("poisson", lambda model: model.group_effects(), r"\(1 \|"),
        ("poisson", lambda model: model.loo(group="nowhere"), "nowhere"),
        ("poisson", lambda model: model.loo(group="n"), "'n'"),
        ("poisson", lambda model: model.forecast_check("g"), "'g'"),
        ("poisson", lambda model: model.plot("nowhere"), "nowhere"),
        ("binomial", lambda model: model.predict({"x": [0], "n": [2.5]}), "'n'"),
        ("binomial", lambda model: model.predict({"x": [0]}), "'n'"),
        ("grouped_poisson", lambda model: model.predict({"x": [0]}), "effects"),
        ("by_poisson", lambda model: model.predict({"x": [0], "site": ["z"]}), r"\(1 \| site\)"),
        ("by_rate", lambda model: model.predict({"site": ["z"]}), r"\(1 \| site\)"),
        ("by_poisson", lambda model: model.loo(group="site"), "site"),
    ],
)
def test_a_bad_request_is_named(kind, call, named):
    with pytest.raises(ft.InputError, match=named):
        call(model_of(kind))


def test_an_unseen_category_is_not_the_baseline():
    with pytest.raises(ft.InputError, match=r"'z'.*\(1 \| g\)"):
        fit("poisson", "y ~ g", table("poisson")).predict({"g": ["a", "z"]})


def test_the_priors_in_force_can_be_stated_again():
    for family, formula in (("gamma", "y ~ x"), ("gaussian", "y ~ x + (1 + x | g)"), ("poisson", "y ~ 1")):
        model = fit(family, formula, table(family))
        assert gap(model.predict(NEW), fit(family, formula, table(family), priors=model.priors).predict(NEW)) < 0.01


def test_nothing_is_printed(capfd):
    ft.fit("y ~ x + (1 | g)", table("poisson")).check()
    assert capfd.readouterr() == ("", "")


def test_auto_does_not_collapse_on_tied_outcomes():
    rng = np.random.default_rng(1)
    spent = np.where(rng.random(100) < 0.7, 0, rng.gamma(2, 10, 100))
    upper = ft.fit("y ~ x", {"x": rng.normal(size=100), "y": spent}).predict({"x": [0]})[0].ppf(0.975)
    assert np.quantile(spent, 0.85) < upper < 2 * spent.max()
