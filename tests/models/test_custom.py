"""Models given as a function, against exact answers and brute force."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import foretell as ft
from tests.contract import check_contract
from tests.models.cases import gap, gap_to_draws

DAYS = np.array([1, 2, 1, 1, 4, 1, 2, 2, 0, 3, 6, 2, 1, 3])
STAYS = pl.DataFrame({"y": DAYS, "ward": np.arange(14) % 3, "day": np.arange(14)})
WEEK = {"ward": [0, 0, 0, 1, 1, 1, 1]}
AGES = np.linspace(0.5, 9, 15)
FISH = {"age": AGES, "length": np.random.default_rng(0).normal(60 * (1 - np.exp(-0.4 * AGES)), 4)}
FISH_PRIORS = {"top": "lognormal(4, 1)", "speed": "exponential(1)", "sigma": "exponential(0.1)"}


def counts(theta, rows):
    return stats.poisson(theta["rate"])


def growth(theta, rows):
    return stats.norm(theta["top"] * (1 - np.exp(-theta["speed"] * rows["age"])), theta["sigma"])


@cache
def stays():
    """One model, as a function and as a formula."""
    priors = {"rate": "gamma(2, 1)"}
    return ft.fit_custom(counts, STAYS, outcome="y", priors=priors), ft.fit(
        "y ~ 1", STAYS, family="poisson", priors=priors
    )


@cache
def fish():
    return ft.fit_custom(growth, FISH, outcome="length", priors=FISH_PRIORS)


@pytest.mark.parametrize(
    "ask",
    [
        lambda model: model.predict(WEEK),
        lambda model: model.predict(),
        lambda model: model.predict(WEEK).total(),
        lambda model: model.predict(WEEK).total(by="ward"),
        lambda model: model.predict(WEEK).plug_in(),
        lambda model: model.predict_mean(WEEK),
        lambda model: model.prior_predictive(WEEK),
        lambda model: model.parameter("rate"),
        lambda model: model.loo().predictive,
        lambda model: ft.difference(model.predict(WEEK)[0], model.predict(WEEK)[1]),
    ],
    ids=["rows", "one", "total", "totals", "plug_in", "mean", "prior", "parameter", "loo", "difference"],
)
def test_a_conjugate_problem_gives_the_exact_laws(ask):
    custom, exact = map(ask, stays())
    assert gap(exact, custom) < 0.005
    np.testing.assert_allclose([custom.mean(), custom.std()], [exact.mean(), exact.std()], rtol=0.01, atol=0.01)


def test_a_conjugate_problem_gives_the_exact_checks():
    custom, exact = stays()
    for check in (
        lambda model: model.loo(),
        lambda model: model.loo("ward"),
        lambda model: model.forecast_check("day"),
    ):
        np.testing.assert_allclose(check(custom).pointwise, check(exact).pointwise, atol=0.02)
    assert custom.sensitivity(WEEK)["change"][0] == pytest.approx(exact.sensitivity(WEEK)["change"][0], abs=0.005)
    np.testing.assert_allclose(custom.predict(WEEK).cov(), exact.predict(WEEK).cov(), rtol=0.02)
    assert custom.check() == []
    assert ft.compare({"custom": custom, "exact": exact})["difference"].abs().max() < 0.05


def test_a_probability_near_its_bound():
    def successes(theta, rows):
        return stats.binom(rows["n"], theta["p"])

    model = ft.fit_custom(successes, {"y": [0], "n": [30]}, outcome="y", priors={"p": "beta(0.5, 0.5)"})
    assert gap(ft.BetaBinomial(0.5, 30.5).predict(trials=[30, 300]), model.predict({"n": [30, 300]})) < 0.005


def test_the_growth_curve_matches_quadrature():
    top, speed, sigma = np.ix_(np.linspace(45, 85, 70), np.linspace(0.15, 0.8, 70), np.linspace(1, 10, 40))
    theta = {"top": top, "speed": speed, "sigma": sigma}
    log_density = stats.lognorm(1, scale=np.exp(4)).logpdf(top) - speed - 0.1 * sigma
    log_density = log_density + growth(theta, {"age": AGES[:, None, None, None]}).logpdf(
        FISH["length"][:, None, None, None]
    ).sum(axis=0)
    weights = special.softmax(log_density)
    for age in (1.0, 20.0):
        points = fish().predict({"age": [age]})[0].ppf(levels := [0.025, 0.5, 0.9])
        assert [np.sum(weights * growth(theta, {"age": age}).cdf(x)) for x in points] == pytest.approx(
            levels, abs=0.005
        )
    assert fish().summary()["mean"].to_list() == pytest.approx([np.sum(weights * v) for v in theta.values()], rel=0.01)
    assert fish().diagnostics.verdict == "good"


def test_contract():
    check_contract(fish().predict({"age": [2.0, 20.0]}), tolerance=1e-4)
    check_contract(stays()[0].predict({"ward": [0, 1]}), tolerance=1e-4)


def test_contrasts_keep_the_dependence():
    law = fish().predict({"age": [15.0, 20.0]})
    assert gap_to_draws(ft.difference(law[0], law[1]), law.rvs(60_000, rng=0) @ [1, -1]) < 0.01
    theta = fish().draws(60_000, rng=0)
    assert (
        gap_to_draws(ft.ratio(fish().parameter("top"), fish().parameter("speed")), theta["top"] / theta["speed"]) < 0.01
    )


def test_every_run_and_row_order_give_the_same_numbers():
    again = ft.fit_custom(growth, pl.DataFrame(FISH).reverse(), outcome="length", priors=FISH_PRIORS)
    assert gap(fish().predict(FISH), again.predict(FISH)) < 1e-5


def test_a_bound_that_depends_on_a_parameter():
    model = ft.fit_custom(
        lambda theta, rows: stats.uniform(0, theta["top"]),
        {"y": [3.0, 7, 5, 1]},
        outcome="y",
        priors={"top": "uniform(0, 20)"},
    )
    assert model.parameter("top").cdf(10) == pytest.approx((7**-3 - 10**-3) / (7**-3 - 20**-3), abs=0.01)


def test_two_modes_are_both_found_or_the_fit_is_doubtful(recwarn):
    data = {"y": np.random.default_rng(0).normal(4, 1, 30)}
    model = ft.fit_custom(
        lambda theta, rows: stats.norm(theta["a"] ** 2), data, outcome="y", priors={"a": "normal(0.1, 3)"}
    )
    assert model.diagnostics.verdict == "doubtful" or model.parameter("a").cdf(0) == pytest.approx(0.49, abs=0.03)


def test_text_columns_fixed_values_and_missing_rows():
    def shifted(theta, rows):
        return stats.norm(theta["shift"] * (rows["arm"] == "b") * rows["dose"], theta["sigma"])

    data = {"y": [0.1, 2.0, 3.0, 9.0], "arm": ["a", "b", "b", "b"], "dose": [1, 1, 1, None]}
    with pytest.warns(ft.DataWarning):
        model = ft.fit_custom(shifted, data, outcome="y", priors={"shift": "normal(0, 1)", "sigma": 1})
    with pytest.warns(ft.DataWarning):
        means = model.predict_frame(data)["y_mean"].to_numpy()
    np.testing.assert_allclose(means, [0, 5 / 3, 5 / 3, np.nan], atol=0.005)


def test_draws_from_elsewhere():
    rates = stats.gamma(31, scale=1 / 15).rvs(40_000, random_state=0)
    model, exact = ft.from_draws(counts, {"rate": rates}), stays()[1]
    assert gap(exact.predict(WEEK), model.predict(WEEK)) < 0.002
    assert gap(exact.predict(WEEK).total(), model.predict(WEEK).total()) < 0.008
    assert model.diagnostics.verdict == "good"
    with pytest.raises(ft.InputError, match="fit_custom"):
        model.loo()


@pytest.mark.parametrize(
    ("function", "options", "named"),
    [
        ("y ~ 1", {}, "function"),
        (lambda theta, rows: theta["rate"], {}, "scipy.stats"),
        (lambda theta, rows: stats.poisson(theta["mean"]), {}, "'mean'"),
        (lambda theta, rows: stats.poisson(theta["rate"] * rows["beds"]), {}, "'beds'"),
        (lambda theta, rows: stats.poisson(theta["rate"] * np.ones(3)), {}, "shape"),
        (lambda theta, rows: stats.binom(5, special.expit(theta["rate"])), {}, "row 1[01]"),
        (counts, {"outcome": "nights"}, "'nights'"),
        (counts, {"priors": {}}, "priors"),
        (counts, {"priors": {"rate": "gamma(1)"}}, "gamma"),
        (counts, {"method": "exact"}, "importance"),
    ],
)
def test_bad_input_is_named(function, options, named):
    with pytest.raises(ft.InputError, match=named):
        ft.fit_custom(function, STAYS, **{"outcome": "y", "priors": {"rate": "gamma(2, 1)"}} | options)


@pytest.mark.parametrize(
    "draws",
    [
        {},
        [1.0],
        {"rate": []},
        {"rate": np.ones((4, 9))},
        {"rate": [1, np.nan]},
        {"rate": [1, 2], "b": [1]},
        {"rate": [-1, 2]},
    ],
)
def test_bad_draws_are_refused(draws):
    with pytest.raises(ft.InputError, match="draw"):
        ft.from_draws(counts, draws).predict(WEEK).cdf(1)


def test_leaving_out_the_row_that_bounds_a_parameter():
    y = np.array([3, 7, 9.5, 4])
    model = ft.fit_custom(
        lambda theta, rows: stats.uniform(0, theta["top"]), {"y": y}, outcome="y", priors={"top": "uniform(0, 100)"}
    )

    def evidence(rows):
        return (rows.max() ** (1.0 - len(rows)) - 100 ** (1.0 - len(rows))) / (len(rows) - 1)

    exact = [np.log(evidence(y) / evidence(np.delete(y, row))) for row in range(4)]
    np.testing.assert_allclose(model.loo().pointwise, exact, atol=0.02)
    assert model.rows == 4


def test_the_gap_between_two_modes_holds_no_probability():
    model = ft.fit_custom(
        lambda theta, rows: stats.norm(theta["a"] ** 2, 1),
        {"y": [9, 9.5, 8.5]},
        outcome="y",
        priors={"a": "normal(0, 5)"},
    )
    np.testing.assert_allclose(model.parameter("a").sf([-2, 0, 2]), 0.5, atol=0.003)
