"""Predictions against the contract, against a simulation from the parameters, and against their own joint draws."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import foretell as ft
from tests.contract import check_contract
from tests.models.cases import FAMILIES, KINDS, LEVELS, NEW, fit, gap, gap_to_draws, model_of, outcomes, stated, table

DRAWS = 60_000
KNOWN = NEW[:2].with_columns(g=pl.Series(["a", "b"]))


@cache
def joint_draws(kind):
    return model_of(kind).predict(NEW).rvs(DRAWS, rng=0)


@pytest.mark.parametrize("kind", KINDS)
def test_contract(kind):
    check_contract(model_of(kind).predict(KNOWN), tolerance=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.slow
def test_contract_where_eta_is_wider_than_the_noise(family):
    rng, g = np.random.default_rng(0), np.arange(60) % 20
    y = outcomes(family, 1 + np.linspace(-2.5, 2.5, 20)[g], rng)
    priors = stated(family) | {"sd": "uniform(0.7, 0.9)"}
    model = fit(family, "y ~ (1 | g)", {"y": y, "g": g, "n": np.full(60, 10)}, priors=priors)
    check_contract(model.predict({"g": [99], "n": [10]})[0], tolerance=1e-5)


@pytest.mark.parametrize("kind", ["grouped_poisson", "crossed"])
def test_the_masses_of_an_unseen_group_add_up_to_its_cdf(kind):
    law, counts = model_of(kind).predict(NEW)[2], np.arange(300)
    np.testing.assert_allclose(np.cumsum(law.pmf(counts)), law.cdf(counts), atol=1e-5)


def test_the_covariance_of_counts_in_unseen_groups():
    model = fit("poisson", "y ~ x + (1 | g)", table("poisson", spread=0.6), priors={"sd": "uniform(0.3, 0.7)"})
    theta, new = model.draws(DRAWS, rng=0), NEW[1:4]
    means = np.exp(theta["Intercept"] + theta["x"] * new["x"].to_numpy()[:, None] + theta["sd[g]"] ** 2 / 2)
    shared = (means * np.expm1(theta["sd[g]"] ** 2)) @ means.T / DRAWS * np.equal.outer([0, 0, 1], [0, 0, 1])
    assert model.predict(new).cov() == pytest.approx(np.cov(means) + shared + np.diag(means.mean(axis=1)), rel=0.04)


@pytest.mark.parametrize("kind", ["lognormal", "student_t", "binomial", "rate", "grouped_poisson", "by_gaussian"])
def test_contract_of_means_and_parameters(kind):
    model = model_of(kind)
    check_contract(model.predict_mean(KNOWN), tolerance=1e-5)
    for name in model.summary()["parameter"].unique():
        check_contract(model.parameter(name), tolerance=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_totals_and_covariances_match_joint_draws(kind):
    law, draws = model_of(kind).predict(NEW), joint_draws(kind)
    assert gap_to_draws(law, draws) < 0.008
    assert gap_to_draws(law.total(), draws.sum(axis=1)) < 0.01
    by_site = np.column_stack([draws[:, NEW["site"] == site].sum(axis=1) for site in "pq"])
    assert gap_to_draws(law.total(by="site"), by_site) < 0.01
    assert law.total(by="site").to_frame()["site"].to_list() == ["p", "q"]
    # The sample correlation of counts in unseen groups is too noisy to test against.
    if kind not in ("grouped_poisson", "crossed"):
        np.testing.assert_allclose(law.cov() / np.outer(law.std(), law.std()), np.corrcoef(draws.T), atol=0.03)


@pytest.mark.parametrize("kind", ["gaussian", "lognormal", "poisson", "gamma", "bernoulli", "grouped_poisson"])
@pytest.mark.slow
def test_the_total_of_many_rows_matches_joint_draws(kind):
    law = model_of(kind).predict(table("poisson", 400, seed=1).with_columns(pl.col("g").replace({"a": "i", "b": "j"})))
    assert gap_to_draws(law.total(), law.rvs(15_000, rng=0).sum(axis=1)) < 0.015
    assert law.total().var() == pytest.approx(law.cov().sum(), rel=0.01)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_contrasts_keep_the_dependence(kind):
    law, draws = model_of(kind).predict(NEW), joint_draws(kind)
    assert ft.prob_greater(law[1], law[2]) == pytest.approx(np.mean(draws[:, 1] > draws[:, 2]), abs=0.01)
    assert gap_to_draws(ft.difference(law[1], law[2]), draws[:, 1] - draws[:, 2]) < 0.01
    first, second = law[:2].total(), law[2:].total()
    assert gap_to_draws(ft.difference(first, second), draws @ [1, 1, -1, -1, -1]) < 0.01


def test_an_unseen_label_is_one_group_across_calls():
    model = model_of("grouped_gaussian")
    apart = ft.difference(model.predict(NEW[1]), model.predict(NEW[2]))
    assert gap_to_draws(apart, (joint_draws("grouped_gaussian") @ [0, 1, -1, 0, 0])[:, None]) < 0.01


@pytest.mark.parametrize("family", FAMILIES)
def test_predictions_follow_from_the_parameters(family):
    model, rng = model_of(family), np.random.default_rng(0)
    theta = {name: values[:, None] for name, values in model.draws(DRAWS, rng=1).items()}
    eta = theta["Intercept"] + theta["x"] * NEW["x"].to_numpy()
    given = {
        "gaussian": lambda: stats.norm(eta, theta["sigma"]),
        "student_t": lambda: stats.t(theta["df"], eta, theta["sigma"]),
        "lognormal": lambda: stats.lognorm(theta["sigma"], scale=np.exp(eta)),
        "gamma": lambda: stats.gamma(theta["shape"], scale=np.exp(eta) / theta["shape"]),
        "bernoulli": lambda: stats.binom(1, special.expit(eta)),
        "binomial": lambda: stats.binom(NEW["n"].to_numpy(), special.expit(eta)),
        "poisson": lambda: stats.poisson(np.exp(eta)),
        "negative_binomial": lambda: stats.nbinom(theta["shape"], 1 / (1 + np.exp(eta) / theta["shape"])),
    }[family]()
    law, means, given_means = model.predict(NEW), model.predict_mean(NEW), given.mean()
    assert gap_to_draws(law, given.rvs(random_state=rng)) < 0.008
    assert gap_to_draws(means, given_means) < 0.01
    assert law.variance_parts().parameter == pytest.approx(given_means.var(axis=0), rel=0.04)
    assert law.variance_parts().noise == pytest.approx(np.mean(given.var(), axis=0), rel=0.03)
    assert gap_to_draws(ft.difference(means[3], means[0]), given_means[:, 3] - given_means[:, 0]) < 0.012
    slope_less_level = ft.difference(model.parameter("x"), model.parameter("Intercept"))
    assert gap_to_draws(slope_less_level, (theta["x"] - theta["Intercept"])[:, 0]) < 0.01


def test_the_ratio_of_two_means_is_the_exponential_of_a_coefficient():
    model = model_of("grouped_poisson")
    means = model.predict_mean({"x": [1, 0], "g": ["new", "new"]})
    assert gap(model.parameter("x").transform(np.exp), ft.ratio(means[0], means[1])) < 0.01


def test_known_variances_give_the_closed_form_of_a_mixed_model():
    data = table("gaussian", spread=0.6)
    priors = {"coef": "normal(0, 2)", "sigma": 0.9, "sd[g]": 0.7, "sd[h]": 0.4}
    law = fit("gaussian", "y ~ x + (1 | g) + (1 | h)", data, priors=priors).predict(NEW)
    x, g, h = (np.r_[NEW[name].to_numpy(), data[name].to_numpy()] for name in "xgh")
    prior = 4 * (1 + np.outer(x, x)) + 0.49 * (g[:, None] == g) + 0.16 * (h[:, None] == h) + 0.81 * np.eye(len(x))
    gain = np.linalg.solve(prior[5:, 5:], prior[5:, :5]).T
    mean, cov = gain @ data["y"].to_numpy(), prior[:5, :5] - gain @ prior[5:, :5]
    np.testing.assert_allclose(law.mean(), mean, atol=1e-8)
    np.testing.assert_allclose(law.cov(), cov, atol=1e-8)
    assert law.total().cdf(1) == pytest.approx(stats.norm(mean.sum(), np.sqrt(cov.sum())).cdf(1), abs=1e-6)
    assert ft.difference(law[1], law[2]).var() == pytest.approx(cov[1, 1] + cov[2, 2] - 2 * cov[1, 2], rel=0.01)


@pytest.mark.parametrize("kind", ["grouped_gaussian", "grouped_poisson", "grouped_bernoulli", "crossed"])
def test_new_and_zero_effects(kind):
    model, rng = model_of(kind), np.random.default_rng(0)
    theta = {name: values[:, None] for name, values in model.draws(DRAWS, rng=1).items()}
    eta = theta["Intercept"] + theta["x"] * NEW["x"].to_numpy()
    spread = np.hypot(theta["sd[g]"], theta.get("sd[h]", 0))
    mean = {"gaussian": np.asarray, "poisson": np.exp, "bernoulli": special.expit}[model.family]
    assert gap_to_draws(model.predict_mean(NEW, effects="zero"), mean(eta)) < 0.01
    assert gap_to_draws(model.predict_mean(NEW, effects="new"), mean(rng.normal(eta, spread))) < 0.01
    renamed = NEW.with_columns(pl.col("g", "h") + "!")
    np.testing.assert_allclose(model.predict(NEW, effects="new").cov(), model.predict(renamed).cov(), rtol=1e-6)
    apart = model.predict(NEW.with_columns(g=pl.int_range(5), h=pl.int_range(5)))
    np.testing.assert_allclose(model.predict(NEW.select("x"), effects="new").cov(), apart.cov(), rtol=1e-6)


def test_plug_in_fixes_the_parameters():
    model, x = model_of("gaussian"), NEW["x"].to_numpy()
    level, slope, sigma = model.summary()["mean"]
    assert model.predict(NEW).plug_in().cdf(1) == pytest.approx(stats.norm(level + slope * x, sigma).cdf(1), abs=1e-4)
    known = model_of("negative_binomial").predict(NEW).plug_in({"Intercept": 1, "x": 0.5, "shape": 2})
    assert known.cdf(3) == pytest.approx(stats.nbinom(2, 2 / (2 + np.exp(1 + x / 2))).cdf(3))


@pytest.mark.parametrize("kind", KINDS)
def test_plug_in_rows_have_no_parameter_uncertainty(kind):
    law = model_of(kind).predict(NEW.with_columns(g=pl.lit("a"), h=pl.lit("u")))
    plugged = law.plug_in()
    assert plugged.mean() == pytest.approx(law.mean(), rel=0.1)
    assert plugged.total().var() == pytest.approx(plugged.var().sum(), rel=1e-3)


@pytest.mark.parametrize(
    "kind", ["gaussian", "poisson", "bernoulli", "grouped_gaussian", "grouped_poisson", "by_poisson"]
)
def test_prior_predictive_matches_draws_from_the_priors(kind):
    model, rng = model_of(kind), np.random.default_rng(0)
    level, slope = rng.normal(0, 2, (2, DRAWS, 1))
    effects = rng.normal(size=(DRAWS, 1)) * rng.normal(0, 0.7, (DRAWS, 1)) * bool(model.group_names)
    eta = level + slope * NEW["x"].to_numpy() + effects
    draws = (
        rng.normal(eta, rng.exponential(size=(DRAWS, 1))) if "gaussian" in kind else outcomes(model.family, eta, rng)
    )
    assert gap_to_draws(model.prior_predictive(NEW), draws) < 0.01


def test_a_constant_formula_is_the_conjugate_model():
    late = ft.fit("y ~ 1", {"y": [3], "n": [30]}, trials="n", priors={"probability": "beta(1, 1)"})
    assert late.predict({"n": [30]}).cdf(8) == pytest.approx(0.954042020324168, abs=1e-10)
    assert late.predict({"n": [30]}).plug_in().cdf(8) == pytest.approx(0.990964313984013, abs=1e-10)
    assert late.prior_predictive({"n": [30]}).pmf(8) == pytest.approx(1 / 31)
    days = {"y": [1, 2, 1, 1, 4, 1, 2, 2, 0, 3, 6, 2, 1, 3]}
    stays = ft.fit("y ~ 1", days, family="poisson", priors={"rate": "gamma(0.001, 0.001)"})
    assert stays.predict().sf(5) == pytest.approx(0.0234636737303881, abs=1e-10)
    assert stays.predict({"day": range(7)}).total().cdf(20) == pytest.approx(0.895246935376426, abs=1e-10)
    assert stays.loo().elpd == pytest.approx(-25.1156993168502, abs=1e-10)


def test_an_experiment_compares_the_groups_of_by():
    model = ft.fit("y ~ 1", {"arm": ["a", "b"], "y": [30, 45], "n": [400, 410]}, trials="n", by="arm")
    a, b = (ft.BetaBinomial(0.5 + y, 0.5 + n - y).parameter() for y, n in ((30, 400), (45, 410)))
    assert ft.prob_greater(model.parameter()[1], model.parameter()[0]) == pytest.approx(ft.prob_greater(b, a), abs=1e-8)


@pytest.mark.parametrize("kind", KINDS)
def test_tables_agree_with_the_distributions(kind):
    model = model_of(kind)
    law, frame = model.predict(NEW), model.predict_frame(NEW.lazy(), 0.8, above=1).collect()
    expected = [law.mean(), law.std(), *law.ppf(np.c_[[0.1, 0.5, 0.9]]), law.sf(1)]
    np.testing.assert_allclose(frame.drop(NEW.columns).to_numpy().T, expected, rtol=1e-7)
    draws, summary = model.draws(DRAWS, rng=0), model.summary()
    for name, values in draws.items():
        rows = summary.filter(parameter=name)
        assert gap_to_draws(model.parameter(name), values) < 0.015
        assert np.all(np.abs(rows["mean"].to_numpy() - values.mean(axis=0)) < 0.03 * rows["sd"].to_numpy())
        assert rows["sd"].to_numpy() == pytest.approx(values.std(axis=0), rel=0.03)


def test_group_effects_add_up_to_the_predictions():
    model = model_of("slopes")
    effects = model.group_effects().filter(group="b")["mean"].to_numpy()
    expected = (model.summary()["mean"][:2].to_numpy() + effects) @ [1, 2]
    assert model.predict({"x": [2], "g": ["b"]}).mean() == pytest.approx(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_no_new_rows_give_no_predictions(kind):
    law = model_of(kind).predict(NEW[:0])
    assert law.mean().shape == law.ppf(0.5).shape == law.cdf(1).shape == (0,)
    assert model_of(kind).predict_frame(NEW[:0]).shape == (0, 10)


@pytest.mark.parametrize("kind", ["binomial", "probability"])
def test_no_trials_predict_zero(kind):
    law = model_of(kind).predict({"x": [0, 0], "n": [0, 3]})
    assert (law.mean()[0], law.var()[0], law.pmf(0)[0], law.ppf(LEVELS)[:, 0].max()) == (0, 0, 1, 0)
    assert gap(law[1], law.total()) < 0.005


@pytest.mark.parametrize("family", ["negative_binomial", "gamma"])
@pytest.mark.parametrize("days", [1, 22])
@pytest.mark.slow
def test_a_total_over_shops_of_unlike_spread_matches_joint_draws(family, days):
    rng, shop = np.random.default_rng(0), np.arange(12).repeat(4)
    y = rng.negative_binomial(2, 0.2, shop.size) if family == "negative_binomial" else rng.gamma(2, 4, shop.size)
    model = fit(family, "y ~ x", {"y": y, "x": rng.normal(size=shop.size), "shop": shop}, by="shop")
    law = model.predict({"shop": np.arange(12).repeat(days), "x": 0.5})
    assert gap_to_draws(law.total(), law.rvs(30_000, rng=0).sum(axis=1)) < 0.01


@pytest.mark.parametrize("family", ["negative_binomial", "gamma"])
@pytest.mark.parametrize("rows", [50, 400])
@pytest.mark.slow
def test_a_total_that_one_wild_row_leads_keeps_the_others_as_its_floor(family, rows):
    model = fit(family, "y ~ x", table(family, 500), priors={"shape": 0.3, "Intercept": 0, "x": 1})
    law = model.predict({"x": [np.log(2 * rows)] + [0] * rows})
    assert gap_to_draws(law.total(), law.rvs(30_000, rng=0).sum(axis=1)) < 0.01
