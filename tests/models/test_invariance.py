"""What must not change an answer: order, units, company, weights against repeats, and grouping by `by`."""

import random

import numpy as np
import polars as pl
import pytest

import foretell as ft
from tests.models.cases import FAMILIES, KINDS, LEVELS, NEW, fit, gap, model_of, refit, rows_of, stated, table

WITH_X = [kind for kind, (_, formula, _) in KINDS.items() if "x" in formula]


@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_training_rows_changes_nothing(kind):
    shuffled = rows_of(kind).sample(fraction=1.0, shuffle=True, seed=1)
    assert gap(model_of(kind).predict(NEW), refit(kind, shuffled).predict(NEW)) < 1e-6


@pytest.mark.parametrize("kind", ["student_t", "bernoulli", "grouped_bernoulli", "slopes"])
def test_every_run_gives_the_same_numbers_and_leaves_global_random_state_alone(kind):
    def numbers(model):
        law = model.predict(NEW)
        return np.r_[law.cdf(1), law.total().cdf(3), ft.prob_greater(law[0], law[1]), model.loo().pit]

    def state():
        legacy = np.random.get_state()  # noqa: NPY002
        return random.getstate(), legacy[1].tobytes(), legacy[2]

    before, model = state(), refit(kind, rows_of(kind))
    np.testing.assert_array_equal(numbers(model), numbers(model_of(kind)))
    model.draws(3), model.predict(NEW).rvs(3)
    assert state() == before


@pytest.mark.parametrize("kind", WITH_X)
def test_a_predictors_units_and_origin_change_nothing(kind):
    data = rows_of(kind).with_columns((pl.col("x") * 64).round() / 64)
    law = refit(kind, data, priors=None).predict(NEW)
    for changed in (pl.col("x") * 1e-7, pl.col("x") * 1000 + 1e9):
        moved = refit(kind, data.with_columns(changed), priors=None).predict(NEW.with_columns(changed))
        assert gap(law, moved) < 1e-5


@pytest.mark.parametrize("kind", ["gaussian", "student_t", "lognormal", "gamma", "grouped_gaussian", "slopes"])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_outcomes_units_change_nothing(kind, unit):
    law = refit(kind, rows_of(kind), priors=None).predict(NEW)
    scaled = refit(kind, rows_of(kind).with_columns(pl.col("y") * unit), priors=None).predict(NEW)
    assert np.abs(scaled.cdf(law.ppf(LEVELS) * unit) - LEVELS).max() < 1e-4


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ x"])
def test_the_units_of_exposure_change_nothing(formula):
    def predicted(unit):
        hours = (pl.col("n") * unit).alias("hours")
        model = ft.fit(formula, table("poisson").with_columns(hours), family="poisson", exposure="hours")
        return model.predict(NEW.with_columns(hours))

    assert gap(predicted(1.0), predicted(1e6)) < 1e-6


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_is_predicted_the_same_alone_or_in_company(kind):
    model = model_of(kind)
    law = model.predict(NEW)
    points = law.ppf(LEVELS)
    many = model.predict(pl.concat([NEW.reverse()] * 60))[:5][::-1]
    np.testing.assert_allclose(many.cdf(points), law.cdf(points), atol=1e-9)
    for row in range(len(NEW)):
        np.testing.assert_allclose(model.predict(NEW[row]).cdf(points[:, [row]]), law.cdf(points)[:, [row]], atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_a_weight_counts_repeats(kind):
    data = rows_of(kind).with_columns(w=pl.col("day") % 3)
    repeated = data[np.repeat(np.arange(len(data)), data["w"])]
    weighted, plain = refit(kind, data, freq_weights="w", priors=None), refit(kind, repeated, priors=None)
    assert gap(plain.predict(NEW), weighted.predict(NEW)) < 1e-5
    assert weighted.loo().elpd == pytest.approx(plain.loo().elpd, abs=0.1)


@pytest.mark.parametrize("priors", ["stated", "default"])
@pytest.mark.parametrize(
    ("family", "formula"),
    [
        *((family, "y ~ x") for family in FAMILIES),
        *((family, "y ~ 1") for family in ("binomial", "poisson", "gaussian")),
        *((family, "y ~ x + (1 | g)") for family in ("gaussian", "poisson")),
    ],
)
def test_by_equals_separate_fits(family, formula, priors):
    data = table(family, 120, spread=0.5).with_columns(
        pl.col("x") * pl.when(pl.col("site") == "p").then(1).otherwise(3)
    )
    priors = stated(family, formula) if priors == "stated" else None
    together = fit(family, formula, data, by="site", priors=priors)
    tolerance = 1e-6 if together.diagnostics.verdict == "exact" else 0.005
    for row, site in enumerate("pq"):
        alone, new = fit(family, formula, data.filter(site=site), priors=priors), NEW.filter(site=site)
        assert gap(alone.predict(new), together.predict(NEW)[(NEW["site"] == site).to_numpy()]) < tolerance
        name = alone.summary()["parameter"][-1]
        assert gap(alone.parameter(name), together.parameter(name)[row]) < 10 * tolerance


def test_by_groups_are_independent():
    cov = model_of("by_poisson").predict(NEW).cov()
    same = NEW["site"].to_numpy()[:, None] == NEW["site"].to_numpy()
    np.testing.assert_allclose(cov[~same], 0, atol=1e-9)
    assert cov[3, 4] > 0.01


def test_the_log_of_an_outcome_is_the_lognormal_family():
    logged = ft.fit("log(y) ~ x", table("lognormal"), family="gaussian", priors=stated("lognormal"))
    assert gap(model_of("lognormal").predict(NEW), logged.predict(NEW)) < 1e-12
    on_logs = fit("gaussian", "y ~ x", table("lognormal").with_columns(pl.col("y").log()), priors=stated("lognormal"))
    assert logged.loo().elpd == pytest.approx(on_logs.loo().elpd - table("lognormal")["y"].log().sum())


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "gamma"])
def test_exposure_is_an_offset_and_comes_from_the_new_rows(family):
    data = table(family).with_columns(n=1 + pl.col("day") % 3)
    model = fit(family, "y ~ x", data, exposure="n", priors=stated(family))
    offset = fit(family, "y ~ x + offset(log(n))", data, priors=stated(family))
    assert gap(model.predict(NEW), offset.predict(NEW)) < 1e-6
    assert model.predict(NEW.with_columns(pl.col("n") * 3)).mean() == pytest.approx(3 * model.predict(NEW).mean())
    with pytest.raises(ft.InputError, match="'n'"):
        model.predict(NEW.drop("n"))


def test_binomial_rows_equal_their_trials_one_by_one():
    data = table("binomial")
    single = data[np.repeat(np.arange(len(data)), 10)].with_columns(y=pl.int_range(pl.len()) % 10 < pl.col("y"))
    chance = fit("bernoulli", "y ~ x", single, priors=stated("bernoulli")).predict(NEW).mean()
    assert model_of("binomial").predict(NEW).mean() / NEW["n"].to_numpy() == pytest.approx(chance, abs=1e-3)


@pytest.mark.parametrize("term", ["bs(x, df=5)", "poly(x, 2)", "scale(x)"])
def test_the_training_basis_is_kept(term):
    data = table("poisson")
    model = fit("poisson", f"y ~ {term}", data)
    assert model.predict(data[:2]).mean() == pytest.approx(model.predict(data).mean()[:2], rel=1e-9)


@pytest.mark.parametrize("term", ["C(k)", "(1 | k)"])
def test_labels_match_by_value(term):
    model = fit("gaussian", f"y ~ {term}", rows_of("slopes").with_columns(k=pl.col("day") % 8))
    expected = model.predict({"k": [1, 3]}).mean()
    for labels in ([3, 1], [3.0, 1.0], ["3", "1"]):
        assert model.predict({"k": labels}).mean()[::-1] == pytest.approx(expected)


@pytest.mark.parametrize("kind", WITH_X)
def test_rows_with_a_missing_value_keep_their_place(kind):
    data = rows_of(kind)
    padded = pl.concat([data[:1].with_columns(x=pl.lit(None, pl.Float64)), data])
    with pytest.warns(ft.DataWarning, match="1 ") as caught:
        model = refit(kind, padded)
    assert len(caught) == 1
    np.testing.assert_allclose(model.loo().pointwise, np.r_[np.nan, model_of(kind).loo().pointwise], atol=1e-5)
    with pytest.warns(ft.DataWarning):
        law = model.predict(pl.concat([NEW[:1].with_columns(x=pl.lit(None, pl.Float64)), NEW]))
    whole = model.predict(NEW)
    np.testing.assert_allclose(law.mean(), np.r_[np.nan, whole.mean()])
    np.testing.assert_allclose(law.ppf(0.9), np.r_[np.nan, whole.ppf(0.9)])
    assert np.isnan(law.rvs(2, rng=0)).tolist() == [[True] + [False] * 5] * 2
    assert np.isnan(law.total().mean())
    assert law[1:].total().mean() == pytest.approx(whole.total().mean())
