"""Many `by` groups at once, against each group on its own."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import foretell as ft
from tests.models.cases import fit, gap, gap_to_draws, stated, table

GROUPS = 60


@cache
def fitted(family):
    # The groups have from 25 to 55 rows.
    sizes = 25 + np.arange(GROUPS) % 31
    data = table(family, sizes.sum()).with_columns(shop=np.arange(GROUPS).repeat(sizes))
    return data, fit(family, "y ~ x", data, by="shop", priors=stated(family) if family == "student_t" else None)


def next_rows(days):
    rows = days * GROUPS
    return pl.DataFrame({"shop": np.arange(rows) % GROUPS, "x": np.linspace(-2, 3, rows), "n": np.full(rows, 10)})


@pytest.mark.parametrize("family", ["gamma", "negative_binomial", "poisson", "binomial"])
@pytest.mark.parametrize("shop", [0, 17, 59])
def test_a_stacked_group_matches_importance_sampling_on_its_own(family, shop):
    data, model = fitted(family)
    alone = fit(family, "y ~ x", data.filter(shop=shop), method="importance")
    new = pl.DataFrame({"shop": shop, "x": [-2.0, 0.0, 2.0], "n": 10})
    assert gap(model.predict(new), alone.predict(new)) < 0.006
    assert model.loo().pointwise[data["shop"] == shop].sum() == pytest.approx(alone.loo().elpd, abs=0.15)
    if family in {"gamma", "negative_binomial"}:
        assert gap(model.parameter("shape")[[shop]], alone.parameter("shape")) < 0.01


@pytest.mark.parametrize("family", ["gaussian", "lognormal", "student_t", "gamma", "negative_binomial", "bernoulli"])
@pytest.mark.slow
def test_totals_and_draws_match_those_made_group_by_group(family):
    law, rng = fitted(family)[1].predict(new := next_rows(3)), np.random.default_rng(0)
    sums = sum(law[(new["shop"] == shop).to_numpy()].rvs(20_000, rng).sum(axis=1) for shop in range(GROUPS))
    assert gap_to_draws(law.total(), sums) < 0.012
    draws = law.rvs(20_000, rng)
    assert gap_to_draws(law.total(), draws.sum(axis=1)) < 0.012
    assert gap_to_draws(law[:5], draws[:, :5]) < 0.012
    one_shop = law[::GROUPS].total()
    assert gap_to_draws(one_shop, draws[:, ::GROUPS].sum(axis=1)) < 0.012
    assert gap(law.total(by="shop")[[0]], one_shop) < 0.01


def test_a_stacked_model_is_saved_and_updated(tmp_path):
    data, model = fitted("gamma")
    model.save(path := tmp_path / "shops.foretell")
    loaded, new = ft.load(path), next_rows(1)
    np.testing.assert_array_equal(loaded.predict(new).interval(), model.predict(new).interval())
    twice = fit("gamma", "y ~ x", pl.concat([data, data]), by="shop")
    assert gap(loaded.update(data, previous=data).predict(new), twice.predict(new)) < 0.003


@pytest.mark.parametrize("groups", [3, 60])
@pytest.mark.parametrize(("family", "name"), [("gamma", "shape"), ("student_t", "sigma")])
def test_each_group_reports_its_own_parameter(family, name, groups):
    rng, shop = np.random.default_rng(0), np.arange(groups).repeat(200)
    truth = np.array([1.0, 5, 25])[np.arange(groups) % 3]
    y = rng.gamma(truth[shop]) if family == "gamma" else rng.normal(0, truth[shop])
    model = fit(family, "y ~ 1", {"y": y, "shop": shop}, by="shop")
    law = model.parameter(name)
    np.testing.assert_allclose(law.mean(), truth, rtol=0.4)
    np.testing.assert_allclose(law.median(), [row.median() for row in law])
    np.testing.assert_allclose(model.summary().filter(parameter=name)["mean"], law.mean())
