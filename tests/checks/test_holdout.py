"""Left-out scores against fits that really lack the rows."""

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import foretell as ft
from tests.models.cases import KINDS, fit, model_of, refit, rows_of, stated, table
from tests.reference import load_case, needs_reference


def scored(model, rows, outcome="y"):
    """The log density and the cdf of each row's outcome."""
    law, y = model.predict(rows), rows[outcome].to_numpy()
    return np.array([law.logpmf(y) if law.discrete else law.logpdf(y), law.cdf(y)])


def without(data, row):
    return pl.concat([data[:row], data[row + 1 :]])


def case_and_fitter(name):
    case, train, _ = load_case(name)
    options = {key: case[key] for key in ("family", "priors", "trials", "exposure")}
    return pl.read_csv(train), lambda rows: ft.fit(case["formula"], rows, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_leave_one_out_matches_refits(kind):
    data, model = rows_of(kind), model_of(kind)
    result, is_exact = model.loo(), model.diagnostics.verdict == "exact"
    cdf = result.predictive.cdf(data["y"].to_numpy())
    for row in {int(np.argmin(result.pointwise)), data["x"].abs().arg_max(), 7}:
        log_density, below = scored(refit(kind, without(data, row)), data[row])[:, 0]
        assert result.pointwise[row] == pytest.approx(log_density, abs=1e-6 if is_exact else 0.1)
        assert cdf[row] == pytest.approx(below, abs=1e-6 if is_exact else 0.015)
    assert result.elpd == pytest.approx(result.pointwise.sum())
    assert result.se == pytest.approx(np.sqrt(len(data)) * result.pointwise.std(ddof=1))


@needs_reference
def test_a_gross_outlier_in_a_linear_model():
    data, fitter = case_and_fitter("cars")
    data[20, "dist"] = 500
    expected = [scored(fitter(without(data, row)), data[row], "dist")[0, 0] for row in range(len(data))]
    np.testing.assert_allclose(fitter(data).loo().pointwise, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("family", "outlier", "given"),
    [
        ("poisson", 60, lambda eta, _: stats.poisson(np.exp(eta)).logpmf),
        ("gamma", 60, lambda eta, shape: stats.gamma(shape, scale=np.exp(eta) / shape).logpdf),
        ("negative_binomial", 200, lambda eta, shape: stats.nbinom(shape, shape / (shape + np.exp(eta))).logpmf),
    ],
)
def test_a_gross_outlier_is_scored_by_the_ratio_of_evidences(family, outlier, given):
    y = np.r_[outlier, table(family, 40)["y"]]
    level, shape = np.ix_(np.linspace(-1, 3.5, 150), np.geomspace(0.1, 20, 80))
    terms = given(level, shape)(y[:, None, None])
    others = stats.norm(0, 2).logpdf(level) + stats.gamma(4).logpdf(shape) + np.log(shape) + terms[1:].sum(axis=0)
    expected = special.logsumexp(others + terms[0]) - special.logsumexp(others)
    assert fit(family, "y ~ 1", {"y": y}, priors=stated(family)).loo().pointwise[0] == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize("outlier", [8, 60])
def test_a_gross_outlier_in_a_mixed_model(outlier):
    data = rows_of("grouped_gaussian").clone()
    data[0, "y"] = outlier
    sd, sigma = np.ix_(np.linspace(0.02, 4, 100), np.linspace(0.4, 11, 400))

    def log_evidence(rows):
        g = rows["g"].to_numpy()
        between, axes = np.linalg.eigh(1.0 * (g[:, None] == g))
        spreads = np.sqrt(sd[..., None] ** 2 * between + sigma[..., None] ** 2)
        return special.logsumexp(stats.norm(0, spreads).logpdf(rows["y"].to_numpy() @ axes).sum(axis=-1) - sd - sigma)

    model = fit("gaussian", "y ~ 0 + (1 | g)", data, priors={"sd": "exponential(1)", "sigma": "exponential(1)"})
    assert model.loo().pointwise[0] == pytest.approx(log_evidence(data) - log_evidence(data[1:]), abs=0.5)


@pytest.mark.parametrize(
    ("family", "terms"), [("gaussian", "g"), ("poisson", "g"), ("gaussian", "(1 | g)"), ("poisson", "(1 | g)")]
)
def test_the_only_row_of_a_level(family, terms):
    data = table(family, spread=0.6).with_columns(g=pl.when(pl.col("day") == 9).then(pl.lit("z")).otherwise("g"))
    priors = stated(family, terms)
    found = fit(family, f"y ~ {terms}", data, priors=priors).loo().pointwise[9]
    if terms == "g":
        dummies = {f"is_{label}": (pl.col("g") == label).cast(float) for label in "bcdefghz"}
        data, terms = data.with_columns(**dummies), " + ".join(dummies)
    assert found == pytest.approx(
        scored(fit(family, f"y ~ {terms}", without(data, 9), priors=priors), data[9])[0, 0], abs=0.05
    )


@pytest.mark.parametrize("kind", ["gaussian", "rate", "gamma", "grouped_gaussian", "grouped_poisson", "by_poisson"])
def test_leave_one_group_out_matches_refits(kind):
    data, result = rows_of(kind), model_of(kind).loo(group="g")
    for label in "ae":
        inside = data["g"] == label
        expected = scored(refit(kind, data.filter(~inside)), data.filter(inside))[0]
        np.testing.assert_allclose(result.pointwise[inside.to_numpy()], expected, atol=0.03)
    assert result.se == pytest.approx(np.sqrt(8) * result.pointwise.reshape(-1, 8).sum(axis=0).std(ddof=1))


@needs_reference
@pytest.mark.parametrize(("name", "group"), [("cbpp", "herd"), ("sleepstudy", "Subject")])
@pytest.mark.slow
def test_leave_one_group_out_on_real_data(name, group):
    data, fitter = case_and_fitter(name)
    model = fitter(data)
    parts = data.partition_by(group, as_dict=True).items()
    expected = sum(
        scored(fitter(data.filter(pl.col(group) != key)), rows, model.outcome)[0].sum() for (key,), rows in parts
    )
    assert model.loo(group=group).elpd == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("kind", ["gaussian", "rate", "poisson", "grouped_gaussian"])
def test_a_forecast_knows_only_the_past(kind):
    data = (
        rows_of(kind)
        .with_columns(month=pl.date(2024, pl.col("day") // 16 + 1, 1))
        .sample(fraction=1.0, shuffle=True, seed=0)
    )
    result, months = refit(kind, data).forecast_check("month"), data["month"].dt.month()
    assert np.isnan(result.pointwise[(months < 3).to_numpy()]).all()
    for month in (3, 4):
        expected = scored(refit(kind, data.filter(months < month)), data.filter(months == month))[0]
        np.testing.assert_allclose(result.pointwise[(months == month).to_numpy()], expected, atol=0.02)
    assert 0 <= result.coverage(0.9) <= 1


@pytest.mark.parametrize("family", ["gaussian", "bernoulli", "poisson", "gamma"])
def test_a_true_model_is_calibrated(family):
    model = fit(family, "y ~ x", table(family, 3000))
    assert np.abs(np.sort(model.loo().pit) - np.linspace(0, 1, 3000)).max() < 0.03
    assert model.loo().coverage(0.9) == pytest.approx(0.9, abs=0.015)
    assert model.check() == []
