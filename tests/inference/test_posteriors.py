"""Posteriors against brute force: sums over a fine grid, and simulation from the priors."""

import sys

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import foretell as ft
from tests.models.cases import NEW, fit, gap, outcomes, table


def normalised(log_density):
    return np.exp(log_density - special.logsumexp(log_density))


def marginal_gap(law, grid, weights, axis):
    """How far `law` is from the cdf of one coordinate of an even grid."""
    masses = np.moveaxis(weights, axis, 0).reshape(weights.shape[axis], -1).sum(axis=1)
    return np.abs(law.cdf(grid.ravel()) - (np.cumsum(masses) - masses / 2)).max()


def midpoints(*ranges):
    return np.ix_(*(low + (high - low) * (np.arange(size) + 0.5) / size for low, high, size in ranges))


@pytest.mark.parametrize(
    ("family", "name", "given"),
    [
        ("gaussian", "sigma", stats.norm),
        ("lognormal", "sigma", lambda eta, sigma: stats.lognorm(sigma, scale=np.exp(eta))),
        ("student_t", "sigma", lambda eta, sigma: stats.t(3, eta, sigma)),
        ("gamma", "shape", lambda eta, shape: stats.gamma(shape, scale=np.exp(eta) / shape)),
        ("negative_binomial", "shape", lambda eta, shape: stats.nbinom(shape, shape / (shape + np.exp(eta)))),
    ],
)
@pytest.mark.parametrize(
    ("text", "prior"), [("gamma(2, 1)", stats.gamma(2)), ("uniform(0.5, 2)", stats.uniform(0.5, 1.5))]
)
def test_a_familys_own_parameter_at_eight_rows(family, name, given, text, prior):
    y = table(family, 8)["y"].to_numpy()
    level, own = midpoints((-4, 5, 150), (*np.minimum(prior.support(), 4 if name == "sigma" else 14), 300))
    weights = normalised(stats.norm(0, 2).logpdf(level) + prior.logpdf(own) + log_likelihood(given(level, own), y))
    priors = {"coef": "normal(0, 2)", name: text} | ({"df": 3} if family == "student_t" else {})
    model = fit(family, "y ~ 1", {"y": y}, priors=priors)
    for point in model.predict().ppf([0.05, 0.5, 0.95]):
        assert model.predict().cdf(point) == pytest.approx(np.sum(weights * given(level, own).cdf(point)), abs=0.005)
    assert marginal_gap(model.parameter(name), own, weights, 1) < 0.02
    assert marginal_gap(model.parameter("Intercept"), level, weights, 0) < 0.02


def log_likelihood(law, y):
    return (law.logpmf if hasattr(law, "pmf") else law.logpdf)(y[:, None, None]).sum(axis=0)


@pytest.mark.parametrize(
    ("family", "given"), [("gaussian", stats.norm), ("poisson", lambda eta: stats.poisson(np.exp(eta)))]
)
@pytest.mark.parametrize("centre", [0.5, -2.0], ids=["agreeing", "conflicting"])
def test_student_t_priors_on_coefficients(family, given, centre):
    data = table(family, 12)
    level, slope = midpoints((-3, 3, 150), (-4, 4, 500))
    log_density = stats.norm(0, 2).logpdf(level) + stats.t(3, centre, 0.3).logpdf(slope)
    for y, x in data.select("y", "x").rows():
        log_density = log_density + log_likelihood(given(level + slope * x), np.array([y]))
    priors = {"Intercept": "normal(0, 2)", "x": f"student_t(3, {centre}, 0.3)"}
    model = fit(family, "y ~ x", data, priors=priors | ({"sigma": 1} if family == "gaussian" else {}))
    weights = normalised(log_density)
    assert model.predict({"x": [2]}).cdf(1) == pytest.approx(
        np.sum(weights * given(level + 2 * slope).cdf(1)), abs=0.01
    )
    assert marginal_gap(model.parameter("x"), slope, weights, 1) < 0.03


@pytest.mark.parametrize(
    ("family", "terms"), [("gaussian", ""), ("poisson", ""), ("bernoulli", ""), ("poisson", " + (1 | g)")]
)
def test_a_fixed_coefficient_is_an_offset(family, terms):
    data = table(family).with_columns(pl.col("x") + 1)
    priors = {"coef": "normal(0, 2)"} | ({"sigma": "exponential(1)"} if family == "gaussian" else {})
    fixed = fit(family, f"y ~ x + site{terms}", data, priors=priors | {"x": 0.25})
    offset = fit(family, f"y ~ offset(I(x / 4)) + site{terms}", data, priors=priors)
    assert gap(fixed.predict(NEW), offset.predict(NEW)) < 1e-3
    assert fixed.parameter("x").interval() == pytest.approx((0.25, 0.25))


@pytest.mark.parametrize(("family", "expected"), [("gaussian", stats.norm(1, 2)), ("poisson", stats.poisson(np.e))])
def test_a_model_with_everything_fixed_is_its_likelihood(family, expected):
    model = fit(family, "y ~ x", table(family), priors={"coef": 1} | ({"sigma": 2} if family == "gaussian" else {}))
    assert model.predict({"x": [0]}).cdf(2) == pytest.approx(expected.cdf(2))
    assert np.isfinite(model.loo().elpd)


def test_known_noise_is_ridge_regression():
    data = table("gaussian")
    model = fit("gaussian", "y ~ x", data, priors={"coef": "normal(0, 0.3)", "sigma": 1.5})
    x, new = (np.c_[np.ones(len(rows)), rows["x"]] for rows in (data, NEW))
    cov = np.linalg.inv(x.T @ x / 2.25 + np.eye(2) / 0.09)
    np.testing.assert_allclose(model.predict(NEW).mean(), new @ cov @ x.T @ data["y"].to_numpy() / 2.25, rtol=1e-10)
    np.testing.assert_allclose(model.predict(NEW).cov(), new @ cov @ new.T + 2.25 * np.eye(5), rtol=1e-10)


@pytest.mark.parametrize("spread", [0.0, 1.0])
def test_the_standard_deviation_of_groups(spread):
    data = table("gaussian", 40, spread=spread)
    y, g = data["y"].to_numpy(), data["g"].to_numpy()
    sd, sigma = midpoints((0, 4, 200), (0.4, 2.2, 50))
    between, axes = np.linalg.eigh(1.0 * (g[:, None] == g))
    variances = sd[..., None] ** 2 * between + sigma[..., None] ** 2
    weights = normalised(stats.norm(0, np.sqrt(variances)).logpdf(y @ axes).sum(axis=-1) - sd - sigma)
    model = fit("gaussian", "y ~ 0 + (1 | g)", data, priors={"sd": "exponential(1)", "sigma": "exponential(1)"})
    assert marginal_gap(model.parameter("sd[g]"), sd, weights, 0) < 0.02
    assert marginal_gap(model.parameter("sigma"), sigma, weights, 1) < 0.02
    assert model.predict({"g": ["new"]}).cdf(2) == pytest.approx(
        np.sum(weights * special.ndtr(2 / np.hypot(sd, sigma))), abs=0.002
    )


@pytest.mark.parametrize("eta", [0.7, 1, 4])
def test_a_correlation_under_an_lkj_prior(eta):
    data = table("gaussian", spread=1.0)
    y, x, g = (data[name].to_numpy() for name in "yxg")
    (cor,) = midpoints((-1, 1, 400))
    covs = (
        (g[:, None] == g) * (1 + 0.25 * np.outer(x, x) + 0.5 * cor[:, None, None] * (x[:, None] + x)) + np.eye(64) + 4
    )
    evidence = -np.linalg.slogdet(covs)[1] / 2 - np.linalg.solve(covs, y) @ y / 2
    prior = np.diff(stats.beta(eta, eta).cdf(np.linspace(0, 1, 401)))
    priors = {"coef": "normal(0, 2)", "sigma": 1, "sd[g]": 1, "sd[x|g]": 0.5, "cor": f"lkj({eta})"}
    model = fit("gaussian", "y ~ (1 + x | g)", data, priors=priors)
    assert marginal_gap(model.parameter("cor[g]"), cor, normalised(evidence + np.log(prior)), 0) < 0.02


def test_correlations_of_three_effects_keep_their_prior_when_the_data_say_nothing():
    priors = {"coef": "normal(0, 1)", "sigma": 1e4, "sd": 1, "cor": "lkj(2)"}
    model = fit("gaussian", "y ~ (1 + x + site | g)", table("gaussian"), priors=priors)
    names = [name for name in model.summary()["parameter"] if name.startswith("cor")]
    points = np.linspace(-0.8, 0.8, 9)
    assert len(names) == 3
    for name in names:
        assert model.parameter(name).cdf(points) == pytest.approx(stats.beta(2.5, 2.5, -1, 2).cdf(points), abs=0.02)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.slow
def test_intervals_cover_in_known_and_unseen_groups(family):
    rng, covered = np.random.default_rng(0), []
    priors = {"coef": "normal(1, 0.5)", "sd": "half_normal(0.7)"} | ({"sigma": 1} if family == "gaussian" else {})
    # Twelve known groups with four training rows each; then two rows in each, and in each of twelve unseen groups.
    g = np.r_[np.arange(48) % 12, np.arange(48) // 2]
    for _ in range(70):
        y = outcomes(family, rng.normal(1, 0.5) + rng.normal(0, 0.7) * rng.normal(size=24)[g], rng)
        law = ft.fit("y ~ (1 | g)", {"y": y[:48], "g": g[:48]}, family=family, priors=priors).predict({"g": g[48:]})
        pit = rng.uniform(law.cdf(y[48:] - law.discrete), law.cdf(y[48:]))
        covered.append(np.abs(pit - 0.5).reshape(2, 24) < 0.45)
    assert np.mean(covered, axis=(0, 2)) == pytest.approx(0.9, abs=0.02)


def tiny_groups_by_quadrature(y, x, points):
    """The log posterior, and P(yes) in a new group at x = −1, at points (coefficients, log sds, atanh cor)."""
    (first, first_weights), (second, second_weights) = (special.roots_hermitenorm(size) for size in (24, 7))
    weights = np.outer(first_weights, second_weights).ravel() / (2 * np.pi)
    u, v = np.repeat(first, 7), np.tile(second, 24)
    level, slope, log_sd, log_slope_sd, angle = points.T[:, :, None]
    levels = level + np.exp(log_sd) * u
    slopes = slope + np.exp(log_slope_sd) * (np.tanh(angle) * u + v / np.cosh(angle))
    log_density = -(points[:, :2] ** 2).sum(axis=1) / 8 - 2 * np.log(np.cosh(points[:, 4]))
    log_density += (points[:, 2:4] - np.exp(points[:, 2:4])).sum(axis=1)
    for signs, values in zip(2 * y - 1, x, strict=True):
        chances = [special.expit(sign * (levels + slopes * value)) for sign, value in zip(signs, values, strict=True)]
        log_density += np.log(np.prod(chances, axis=0) @ weights + 1e-300)
    return log_density, special.expit(levels - slopes) @ weights


@pytest.mark.slow
def test_yes_or_no_in_tiny_groups_with_slopes(monkeypatch):
    monkeypatch.setitem(sys.modules, "nutpie", None)
    rng, g, x = np.random.default_rng(1), np.arange(120) % 40, table("bernoulli", 120, seed=1)["x"].to_numpy()
    y = outcomes("bernoulli", -1 + 0.5 * x + 3 * rng.normal(size=40)[g], rng)
    proposal = stats.multivariate_t([-0.8, 1.2, 0.8, -0.3, 0], np.diag([0.5, 0.55, 0.35, 1.1, 0.9]) ** 2, df=6)
    points = proposal.rvs(3000, random_state=0)
    log_density, chances = tiny_groups_by_quadrature(y.reshape(3, 40).T, x.reshape(3, 40).T, points)
    expected = normalised(log_density - proposal.logpdf(points)) @ chances
    priors = {"coef": "normal(0, 2)", "sd": "exponential(1)", "cor": "lkj(1)"}
    model = fit("bernoulli", "y ~ x + (1 + x | g)", {"y": y, "x": x, "g": g}, priors=priors)
    assert model.predict({"x": [-1], "g": [99]})[0].mean() == pytest.approx(expected, abs=0.01)
