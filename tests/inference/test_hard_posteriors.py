"""Posteriors that are bent, many-peaked, degenerate or very large."""

import sys

import numpy as np
import polars as pl
import pytest

import foretell as ft
from foretell.inference import linalg
from foretell.inference.routes import peaks
from tests.models.cases import gap, outcomes


@pytest.fixture(autouse=True)
def _without_sampler(monkeypatch):
    monkeypatch.setitem(sys.modules, "nutpie", None)


@pytest.mark.parametrize("family", ["gaussian", "lognormal", "student_t"])
def test_a_group_for_each_row_is_refused_where_it_is_only_noise(family):
    data = {"y": np.random.default_rng(0).lognormal(size=40), "id": np.arange(40)}
    with pytest.raises(ft.InputError, match="single row"):
        ft.fit("y ~ (1 | id)", data, family=family)


def test_heavy_tails_find_the_line_that_outliers_with_leverage_hide():
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(size=50), rng.normal(8, 0.3, 4))
    y = np.append(1 + 2 * x[:50] + rng.normal(0, 0.02, 50), rng.normal(-10, 0.3, 4))
    assert ft.fit("y ~ x", {"x": x, "y": y}, family="student_t").parameter("x").mean() == pytest.approx(2, abs=0.02)


def test_auto_passes_over_heavy_tails_that_ties_within_groups_would_collapse():
    rng, g = np.random.default_rng(0), np.arange(400) % 80
    y = 1990.0 + rng.integers(-8, 9, 80)[g] + rng.integers(-9, 10, 400) * (rng.random(400) < 0.2)
    model = ft.fit("y ~ (1 | g)", {"y": y, "g": g})
    assert model.family != "student_t"
    assert np.isfinite(model.predict({"g": [0]}).std()).all()


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "gamma", "lognormal"])
def test_a_wild_extrapolation_overflows_to_infinity_and_not_to_nan(family):
    model = ft.fit("y ~ x", {"x": [1, 2, 3, 4, 5, 6], "y": [1, 3, 2, 5, 9, 8]}, family=family)
    law = model.predict({"x": [100, 1e3, 1e5, -1e5]})
    assert not np.isnan([*law.interval(), law.mean(), law.std(), law.cdf(5)]).any()


def test_the_sparse_newton_step_equals_the_dense_one():
    pytest.importorskip("qdldl")
    rng, size = np.random.default_rng(0), 1300
    hessian, gradient = np.diag(rng.uniform(1, 2, size)), rng.normal(size=size)
    hessian[0, 1:] = hessian[1:, 0] = rng.normal(0, 0.01, size - 1)
    step, half_log = linalg._sparse_newton(hessian, gradient)
    np.testing.assert_allclose(step, np.linalg.solve(hessian, gradient), atol=1e-10)
    assert half_log == pytest.approx(np.linalg.slogdet(hessian)[1] / 2)


@pytest.mark.parametrize("family", ["bernoulli", "gaussian"])
@pytest.mark.slow
def test_starting_from_some_of_the_groups_changes_nothing(family, monkeypatch):
    rng, rows, groups = np.random.default_rng(0), 170_000, 17_000
    x, g = rng.normal(size=rows), np.arange(rows) % groups
    noisy = -0.5 + 0.5 * x + rng.normal(size=groups)[g] + rng.logistic(size=rows)
    data, new = {"y": noisy > 0 if family == "bernoulli" else noisy, "x": x, "g": g}, {"x": [0, 1, 2], "g": [0, 1, -1]}
    quick = ft.fit("y ~ x + (1 | g)", data, family=family)
    monkeypatch.setattr(peaks, "_SAMPLE_ROWS", rows)
    plain = ft.fit("y ~ x + (1 | g)", data, family=family)
    assert gap(quick.predict(new), plain.predict(new)) < 5e-4
    for name in ("x", "sd[g]"):
        ours, theirs = quick.parameter(name), plain.parameter(name)
        assert (ours.mean(), ours.std()) == pytest.approx((theirs.mean(), theirs.std()), abs=0.1 * theirs.std())


@pytest.mark.parametrize("family", ["poisson", "bernoulli", "binomial"])
def test_many_small_groups_at_once_equal_their_own_fits(family):
    rng = np.random.default_rng(0)
    shop = np.repeat(np.arange(60), rng.integers(1, 120, 60))
    x, size, weight = rng.normal(size=len(shop)), rng.integers(1, 9, len(shop)), rng.integers(1, 3, len(shop))
    y = outcomes(family, rng.normal(size=60)[shop] + 0.4 * x, rng)
    data = pl.DataFrame({"y": y, "x": x, "shop": shop, "size": size + 10, "w": weight}).sample(
        len(y), shuffle=True, seed=0
    )
    options = {"poisson": {"exposure": "size"}, "binomial": {"trials": "size"}}.get(family, {})
    options |= {"family": family, "freq_weights": "w"}
    together = ft.fit("y ~ x", data, by="shop", **options)
    assert together.diagnostics.verdict == "good"
    for label in range(0, 60, 4):
        alone, new = (
            ft.fit("y ~ x", data.filter(shop=label), **options),
            {"x": [-1, 1], "shop": [label] * 2, "size": [12] * 2},
        )
        assert gap(together.predict(new), alone.predict(new)) < 0.006
