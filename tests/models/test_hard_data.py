"""Default priors on data that break a point estimate."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import foretell as ft
from tests.models.cases import FAMILIES, NEW, fit, gap, gap_to_draws, table


def assert_finite(model, new):
    law = model.predict(new)
    assert np.isfinite([law.mean(), law.std(), *law.interval(), law.cdf(1)]).all()
    assert np.isfinite(law.total().interval()).all()
    assert np.isfinite(model.summary().select("lower", "upper").to_numpy()).all()
    return law


def test_complete_separation():
    x = np.linspace(-1, 1, 40)
    chance = assert_finite(fit("bernoulli", "y ~ x", {"x": x, "y": x > 0}), {"x": [-1, 0, 1]}).mean()
    assert 1e-6 < chance[0] < 0.02
    assert chance == pytest.approx(1 - chance[::-1], abs=0.01)


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "binomial", "bernoulli"])
@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ x", "y ~ x + (1 | g)"])
@pytest.mark.slow
def test_only_zeros(family, formula):
    data = table(family).with_columns(y=0)
    law = assert_finite(fit(family, formula, data), data)
    assert 0.05 < law.sf(0).sum() < 1.5


@pytest.mark.parametrize("family", ["bernoulli", "poisson"])
def test_one_event_in_many_rows(family):
    x = np.random.default_rng(0).normal(size=100_000)
    model = fit(family, "y ~ x", {"x": x, "y": (np.arange(len(x)) == 0).astype(int)})
    assert 0.7 < model.predict({"x": x[:5000]}).mean().mean() * len(x) < 1.8


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_counts_near_a_billion(family):
    rng = np.random.default_rng(0)
    x = rng.normal(size=50)
    model = fit(family, "y ~ x", {"x": x, "y": rng.poisson(1e9 * np.exp(0.1 * x))})
    law = assert_finite(model, {"x": [0.0]})
    assert law.mean() == pytest.approx(1e9, rel=1e-4)
    assert 1e9**0.5 < law.std()[0] < (1.05 if family == "poisson" else 3) * 1e9**0.5


def test_a_billion_trials():
    rng = np.random.default_rng(0)
    data = {"x": rng.normal(size=30), "y": rng.binomial(10**9, 0.3, 30), "n": np.full(30, 10**9)}
    law = assert_finite(fit("binomial", "y ~ x", data), {"x": [0], "n": [10**9]})
    assert law.std() == pytest.approx(np.sqrt(0.21e9 * 31 / 30), rel=0.01)


@pytest.mark.parametrize("family", FAMILIES)
def test_constant_and_repeated_columns(family):
    extra = {"one": pl.lit(7.0), "twin": 2 * pl.col("x")}
    model = fit(family, "y ~ x + one + twin", table(family).with_columns(**extra))
    assert gap(assert_finite(model, NEW.with_columns(**extra)), fit(family, "y ~ x", table(family)).predict(NEW)) < 0.01


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("rows", [1, 3])
def test_very_few_rows(family, rows):
    data = table(family, rows)
    law = assert_finite(fit(family, "y ~ x", data), data)
    lower, upper = law.interval()
    assert ((lower <= data["y"].to_numpy()) & (data["y"].to_numpy() <= upper)).all()


@pytest.mark.parametrize("family", ["gaussian", "bernoulli", "poisson", "gamma"])
def test_more_columns_than_rows(family):
    noise = np.random.default_rng(1).normal(size=(13, 15))
    data = pl.DataFrame(noise).with_columns(y=table(family, 13)["y"])
    model = fit(family, "y ~ .", data[:10])
    lower, upper = model.predict(data).interval()
    assert np.isfinite([lower, upper]).all()
    assert (upper - lower)[10:].mean() >= (upper - lower)[:10].mean()


@pytest.mark.parametrize("family", ["gaussian", "lognormal", "gamma", "student_t", "auto"])
def test_a_constant_outcome(family):
    law = fit(family, "y ~ x", table("gaussian").with_columns(y=2.5)).predict(NEW)
    np.testing.assert_allclose(law.interval(), 2.5, rtol=0.01)


@pytest.mark.parametrize("noise", [1e-6, 1.0])
def test_intervals_are_close_to_the_classical_ones(noise):
    rng = np.random.default_rng(0)
    x = np.c_[np.ones(50), rng.normal(size=50)]
    y = x @ [1, 1] + noise * rng.normal(size=50)
    squares = np.linalg.lstsq(x, y)[1][0]
    width = 2 * stats.t.ppf(0.975, 48) * np.sqrt(squares / 48 * (1 + np.linalg.inv(x.T @ x)[0, 0]))
    lower, upper = fit("gaussian", "y ~ x", {"x": x[:, 1], "y": y}).predict({"x": [0]}).interval()
    assert upper - lower == pytest.approx(width, rel=0.1)


@pytest.mark.parametrize("slope", [0, 1, 100])
def test_intervals_cover_at_ten_rows(slope):
    rng, sets = np.random.default_rng(slope), 1500
    x, new = rng.normal(size=10 * sets), rng.normal(size=sets)
    data = {"x": x, "y": slope * x + rng.normal(size=len(x)), "set": np.arange(len(x)) // 10}
    lower, upper = fit("gaussian", "y ~ x", data, by="set").predict({"x": new, "set": np.arange(sets)}).interval()
    assert 0.94 < np.mean(stats.norm.cdf(upper - slope * new) - stats.norm.cdf(lower - slope * new)) < 0.97


def test_large_counts_in_an_unseen_group_have_a_smooth_cdf():
    rng, g = np.random.default_rng(0), np.arange(60) % 12
    model = fit("poisson", "y ~ (1 | g)", {"g": g, "y": rng.poisson(1e5 * np.exp(rng.normal(0, 0.3, 12)[g]))})
    law, draws = model.predict({"g": [99]})[0], model.draws(100_000, rng=1)
    assert gap_to_draws(law, rng.poisson(np.exp(rng.normal(draws["Intercept"], draws["sd[g]"])))) < 0.01
    steps = np.diff(law.cdf(np.arange(80_000, 120_000, 200)))
    assert np.abs(np.diff(np.log(steps))).max() < 0.02


@pytest.mark.parametrize("family", ["gaussian", "poisson", "bernoulli"])
@pytest.mark.parametrize(
    "change",
    [
        {"g": pl.lit("a")},
        {"g": pl.col("site")},
        {"g": pl.col("day").cast(str)},
        {"g": pl.col("day").clip(0, 20).cast(str)},
        {"y": pl.col("y") * (pl.col("g") != "a")},
    ],
    ids=["one group", "two groups", "a group per row", "groups of one row", "a group of zeros"],
)
def test_awkward_groups(family, change):
    data = table(family, 40, spread=0.5).with_columns(**change)
    # With one row in each group, only a prior can tell a normal effect from normal noise.
    priors = {"sigma": "gamma(8, 8)"} if family == "gaussian" and data["g"].n_unique() == 40 else None
    model = fit(family, "y ~ x + (1 | g)", data, priors=priors)
    assert np.isfinite(model.predict(NEW).interval()).all()
    assert np.isfinite(model.loo().elpd)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "bernoulli"])
def test_by_groups_of_one_row(family):
    data = table(family, 12).with_columns(site=pl.col("day").clip(0, 3))
    assert np.isfinite(fit(family, "y ~ x", data, by="site").predict(data).interval()).all()


@pytest.mark.parametrize("kind", ["gaussian", "poisson", "bernoulli"])
def test_a_row_far_outside_the_data(kind):
    law = ft.fit("y ~ x", table(kind), family=kind).predict({"x": [-300.0, 50.0, 1e4]})
    assert not np.isnan([law.mean(), *law.interval(), law.cdf(0)]).any()


def test_few_counts_on_many_skewed_columns_give_intervals_of_the_datas_size():
    rng = np.random.default_rng(0)
    site = rng.normal(size=40)
    columns = {f"x{at}": np.round(np.exp(3 + 1.5 * site + rng.normal(size=40))) for at in range(6)}
    data = pl.DataFrame(columns | {"y": rng.negative_binomial(0.5, 0.5 / (0.5 + np.exp(3 + site)))})
    upper = ft.fit("y ~ .", data[:14], family="negative_binomial").predict(data[14:]).ppf(0.95)
    assert np.median(upper) < 5 * data["y"].max()


@pytest.mark.parametrize("family", ["gaussian", "lognormal", "gamma", "student_t"])
def test_an_outcome_that_is_constant_within_each_group(family):
    rng, group = np.random.default_rng(0), np.arange(1200) % 10
    values = 100 + 3 * rng.normal(size=10)
    model = fit(family, "y ~ x + (1 | g)", {"y": values[group], "x": rng.normal(size=1200), "g": group})
    lower, upper = model.predict({"x": [0, 0], "g": [3, 99]}).interval()
    assert (lower[0], upper[0]) == pytest.approx((values[3], values[3]), abs=1e-3)
    # A new group is predicted as a new value from these ten would be.
    classical = stats.t.interval(0.95, 9, values.mean(), values.std(ddof=1) * np.sqrt(1.1))
    assert (lower[1], upper[1]) == pytest.approx(classical, abs=1.5)


def populations():
    """Sizes that span orders of magnitude, where the later is about three times the earlier."""
    rng = np.random.default_rng(3)
    before = np.append(rng.lognormal(10, 1.5, 149), 3e7)
    return {"before": before, "after": np.round(before * rng.lognormal(1, 0.5, 150))}


def test_auto_passes_over_a_family_whose_predictions_run_away():
    model = ft.fit("after ~ before", populations())
    assert "run away" in model.family_reason
    assert model.predict({"before": [1e8]}).ppf(0.95) < 1e9
    assert "run away" not in ft.fit("after ~ log(before)", populations()).family_reason


def test_check_names_a_runaway_prediction():
    def found(formula):
        return {each.kind: each.evidence for each in fit("lognormal", formula, populations()).check()}

    assert "row 150" in found("after ~ before")["runaway"]
    assert "runaway" not in found("after ~ log(before)")


@pytest.mark.parametrize(("family", "name"), [("gaussian", "sigma"), ("gamma", "shape")])
def test_a_parameter_stays_within_its_uniform_prior(family, name):
    model = fit(family, "y ~ 1", {"y": [1.0, 4, 9, 3, 7]}, priors={name: "uniform(0.5, 2)"})
    law, draws = model.parameter(name), model.draws(50_000, rng=0)[name]
    assert (law.support(), law.sf(2), law.cdf(0.49)) == ((0.5, 2), 0, 0)
    assert 0.5 <= min(draws.min(), law.ppf(1e-12)) <= max(draws.max(), law.isf(1e-12)) <= 2


@pytest.mark.parametrize("side", [1, -1])
def test_check_names_skewed_noise(side):
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    found = {
        each.kind: each.evidence
        for each in ft.fit("y ~ x", {"x": x, "y": x + side * rng.exponential(size=1000)}).check()
    }
    assert f"mostly {'above' if side > 0 else 'below'}" in found["skew"]
    assert "underdispersion" not in found


def test_check_names_exact_zeros_among_amounts_but_not_among_rounded_values():
    rng = np.random.default_rng(0)

    def kinds(y):
        return {each.kind for each in fit("gaussian", "y ~ 1", {"y": y}).check()}

    assert "excess_zeros" in kinds(rng.gamma(3, size=400) * (rng.random(400) > 0.3))
    assert "excess_zeros" not in kinds(np.round(rng.normal(size=400)))


def test_check_has_nothing_to_say_of_an_outcome_that_the_groups_settle():
    group = np.arange(200) % 10
    assert not fit("gaussian", "y ~ 1 + (1 | g)", {"y": np.sin(group), "g": group}).check()
