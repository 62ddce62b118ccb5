import math

import numpy as np
import pytest
from scipy import integrate, special, stats

import foretell as ft
from foretell.distributions.normal import Normal
from tests.contract import check_contract


def test_flat_in_theta_is_not_flat_in_its_square():
    square, phi = ft.prior("uniform(0, 1)").transform(lambda theta: theta**2), np.array([1e-9, 0.01, 0.25, 0.9])
    np.testing.assert_allclose(square.pdf(phi), 1 / (2 * np.sqrt(phi)), rtol=1e-10)
    np.testing.assert_allclose(square.cdf(phi), np.sqrt(phi), rtol=1e-14)
    assert square.pdf(1) == pytest.approx(0.5)
    assert square.support() == (0, 1)


@pytest.mark.parametrize(
    ("text", "f", "truth"),
    [
        ("normal(1, 0.5)", np.exp, stats.lognorm(0.5, scale=np.e)),
        ("gamma(6, 2)", lambda x: 1 / x, stats.invgamma(6, scale=2)),
        ("uniform(0, 1)", special.logit, stats.logistic()),
        ("exponential(1)", lambda x: 5 - np.log(x), stats.gumbel_r(5)),
        ("normal(0, 1)", lambda x: 1e3 - 2 * x, stats.norm(1e3, 2)),
    ],
)
def test_known_transformations(text, f, truth):
    law, x = ft.prior(text).transform(f), truth.ppf([1e-6, 0.1, 0.5, 0.99])
    np.testing.assert_allclose(
        [law.pdf(x), law.cdf(x), law.sf(x)], [truth.pdf(x), truth.cdf(x), truth.sf(x)], rtol=1e-7
    )
    assert law.support() == truth.support()
    check_contract(law, tolerance=1e-6)


def test_rows_may_each_have_their_own_function():
    slopes = np.array([2.0, -3.0])
    law = Normal([1, 2], 1).transform(lambda x: slopes * x)
    np.testing.assert_allclose(law.interval(), Normal([2, -6], [2, 3]).interval())
    assert law[1].cdf(-6) == pytest.approx(0.5)
    assert law[1].var() == pytest.approx(9)


def test_f_need_only_be_monotone_where_there_is_probability():
    assert ft.prior("normal(100, 1)").transform(np.square).cdf(101**2) == pytest.approx(stats.norm.cdf(1))
    assert ft.prior("normal(100, 1)").transform(np.log).mean() == pytest.approx(np.log(100) - 5e-5, abs=1e-7)


@pytest.mark.parametrize(
    ("f", "message"),
    [(np.square, "not monotone"), (np.sin, "not monotone"), (lambda x: 1 / x, "not monotone"), (np.log, "not defined")],
)
def test_other_functions_are_refused(f, message):
    with pytest.raises(ft.InputError, match=message):
        ft.prior("normal(1, 1)").transform(f)


def test_counts_are_refused():
    with pytest.raises(ft.InputError, match="continuous"):
        ft.GammaPoisson(1, 1).predict().transform(np.sqrt)


def test_jeffreys_prior_predicts_alike_in_any_parameterisation_and_a_flat_one_does_not():
    def root_information(chance, x, step=1e-7):
        slope = (chance(x * (1 + step)) - chance(x * (1 - step))) / (2 * x * step)
        return abs(slope) / np.sqrt(chance(x) * (1 - chance(x)))

    def next_success(prior, chance):
        def moment(power):
            return integrate.quad(lambda x: prior(x) * chance(x) ** (3 + power) * (1 - chance(x)) ** 7, 0, 1)[0]

        return moment(1) / moment(0)

    exact = ft.BetaBinomial.jeffreys().update(3, trials=10).predict().pmf(1)
    for chance in (np.abs, np.sqrt):  # θ, and φ = θ²
        assert next_success(lambda x, c=chance: root_information(c, x), chance) == pytest.approx(exact, rel=1e-6)
    square = ft.BetaBinomial.jeffreys().parameter().transform(np.square)
    assert square.pdf(0.3) == pytest.approx(root_information(np.sqrt, 0.3) / np.pi, rel=1e-6)
    assert next_success(np.ones_like, np.abs) == pytest.approx(4 / 12)
    assert next_success(np.ones_like, np.sqrt) == pytest.approx(5 / 13)


@pytest.mark.parametrize(("a", "b"), [(11, 1), (10.5, 0.5), (2, 2), (3, 1.2), (3, 2.1), (40, 460)])
@pytest.mark.slow
def test_moments_of_the_odds_with_its_pole_at_one(a, b):
    odds, truth = ft.prior(f"beta({a}, {b})").transform(lambda p: p / (1 - p)), stats.betaprime(a, b)
    np.testing.assert_allclose([odds.mean(), odds.var()], [truth.mean(), truth.var()], rtol=1e-5)


@pytest.mark.parametrize(("a", "b"), [(0.1, 0.1), (0.001, 0.02), (5, 0.5)])
def test_moments_of_a_logit_whose_mass_lies_past_the_last_float(a, b):
    law = ft.prior(f"beta({a}, {b})").transform(special.logit)
    assert law.mean() == pytest.approx(special.digamma(a) - special.digamma(b), rel=1e-6, abs=1e-6)
    assert law.var() == pytest.approx(special.polygamma(1, [a, b]).sum(), rel=1e-6)


def test_a_pole_inside_is_refused_and_an_overflow_far_out_is_not():
    for f in (lambda x: 1 / x, lambda x: -1 / x, lambda x: 1 / (x - 0.3)):
        with pytest.raises(ft.InputError, match="not monotone"):
            Normal(0, 1).transform(f)
    assert Normal(0, 1).transform(math.exp).mean() == pytest.approx(stats.lognorm(1).mean())
