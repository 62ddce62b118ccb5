"""The average over η against a trapezoid rule on a grid that is fine wherever anything changes."""

import numpy as np
import pytest
from scipy import special, stats

from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.compound import Compound
from tests.contract import check_contract
from tests.families.laws import every_likelihood, likelihood, log_density, scipy_law


def compound(name, values, mean, sd, skew=None):
    eta = Bell.skewed(np.full((1, 1), mean), np.full((1, 1), sd), None if skew is None else np.full((1, 1), skew))
    return Compound(likelihood(name, values), np.ones((1, 1)), eta)[0]


def brute_force(name, values, mean, sd, y):
    """The cdf and the log density at y."""
    centre, width = (np.ravel(part)[0] for part in likelihood(name, values).threshold(np.full((1, 1), y)))
    # Nodes crowd smoothly around the likelihood's peak, which keeps the trapezoid rule spectrally accurate.
    width = min(width, sd)
    u, step = np.linspace(*np.arcsinh((mean + sd * np.array([-9, 9]) - centre) / width), 1500, retstep=True)
    eta = centre + width * np.sinh(u)
    log_weights = stats.norm.logpdf(eta, mean, sd) + np.log(width * np.cosh(u) * step)
    law = scipy_law(name, eta, values)
    return np.exp(log_weights) @ law.cdf(y), special.logsumexp(log_weights + log_density(law, y))


def assert_matches_brute_force(name, values, mean, sd):
    law = compound(name, values, mean, sd)
    y = law.ppf([0.001, 0.1, 0.5, 0.9, 0.999])
    cdf, log_masses = np.transpose([brute_force(name, values, mean, sd, point) for point in y])
    np.testing.assert_allclose(law.cdf(y), cdf, atol=1e-4)
    np.testing.assert_allclose(law.sf(y), 1 - cdf, atol=1e-4)
    np.testing.assert_allclose((law.logpmf if law.discrete else law.logpdf)(y), log_masses, atol=2e-3)


@every_likelihood
@pytest.mark.parametrize("sd", [0.002, 0.15, 0.6, 3.0])
def test_the_average_over_eta(name, values, sd):
    assert_matches_brute_force(name, values, 1.0, sd)


@pytest.mark.parametrize("sd", [1e-5, 1e-3, 0.5])
@pytest.mark.parametrize("mean", [1e5, 1e9])
def test_huge_counts(mean, sd):
    assert_matches_brute_force("poisson", {}, np.log(mean), sd)


@pytest.mark.parametrize(
    ("name", "values"), [("poisson", {}), ("bernoulli", {"trials": 1}), ("binomial", {"trials": 50})]
)
@pytest.mark.parametrize("sd", [0.3, 1.0, 2.5])
def test_a_rare_event_keeps_its_relative_accuracy(name, values, sd):
    chance = values.get("trials", 1) * np.exp(-30 + sd**2 / 2)
    law = compound(name, values, -30.0, sd)
    assert (law.sf(0), law.pmf(1)) == pytest.approx((chance, chance), rel=0.01, abs=0)


@pytest.mark.parametrize(
    ("name", "values", "y"),
    [("poisson", {}, 60), ("gamma", {"shape": 4}, 70), ("student_t", {"sigma": 0.2, "df": 3}, 9)],
)
def test_an_outlier_is_scored_right(name, values, y):
    law = compound(name, values, 1.0, 0.5)
    cdf, log_mass = brute_force(name, values, 1.0, 0.5, y)
    assert (law.logpmf if law.discrete else law.logpdf)(y) == pytest.approx(log_mass, abs=0.01)
    assert law.sf(y) == pytest.approx(1 - cdf, rel=0.05, abs=0)


@pytest.mark.parametrize(
    ("name", "values"),
    [("gaussian", {"sigma": 0.3}), ("gamma", {"shape": 9}), ("binomial", {"trials": 30}), ("poisson", {})],
)
@pytest.mark.parametrize("sd", [0.05, 0.6])
def test_a_skewed_eta(name, values, sd):
    law = compound(name, values, 1.0, sd, skew=-0.6)
    eta = Bell.skewed(np.array(1.0), np.array(sd), np.array(-0.6)).at(z := np.linspace(-8, 8, 801))
    y = law.ppf([0.05, 0.5, 0.95])
    expected = np.average(scipy_law(name, eta, values).cdf(y[:, None]), axis=1, weights=stats.norm.pdf(z))
    np.testing.assert_allclose(law.cdf(y), expected, atol=1e-3)


@pytest.mark.parametrize(("name", "values"), [("gamma", {"shape": 9}), ("binomial", {"trials": 30}), ("poisson", {})])
def test_contract_of_a_mixture_of_nodes(name, values):
    eta = Bell(np.array([[0.0, 2.0], [0.5, 2.1]]), np.array([[0.01, 0.7], [0.4, 0.1]]))
    check_contract(Compound(likelihood(name, values), np.array([[0.3], [0.7]]), eta), tolerance=1e-5)


@pytest.mark.parametrize("sd", [0.01, 0.5, 30])
@pytest.mark.parametrize("y", [-1e9, 1e3, 1e5])
def test_a_remote_outcome_under_heavy_tails_hardly_feels_eta(sd, y):
    law = compound("student_t", {"sigma": 0.2, "df": 3}, 1.0, sd)
    assert law.logpdf(y) == pytest.approx(stats.t(3, 1, 0.2).logpdf(y), abs=0.01)
