import numpy as np
import pytest
from scipy import integrate, stats

import foretell as ft
from foretell.distributions.beta import Beta
from foretell.distributions.gamma import Gamma
from foretell.distributions.normal import Normal
from foretell.distributions.poisson import Poisson
from tests.contract import check_contract


@pytest.mark.parametrize(
    "shapes",
    [
        (41, 461, 56, 446),
        (0.5, 10.5, 1.5, 9.5),
        (50_300.5, 949_700.5, 50_000.5, 950_000.5),
        (50_301, 949_701, 50_001, 950_001),
        (2.5, 3.1, 4e5, 6e5),
    ],
)
def test_two_betas_equal_quadrature(shapes):
    a, b = stats.beta(*shapes[:2]), stats.beta(*shapes[2:])
    truth = integrate.quad(lambda u: a.sf(b.ppf(u)), 0, 1, epsabs=1e-11, limit=200)[0]
    first, second = Beta(*shapes[:2]), Beta(*shapes[2:])
    assert ft.prob_greater(first, second) == pytest.approx(truth, abs=1e-9)
    assert ft.difference(first, second).sf(0) == pytest.approx(truth, abs=1e-8)
    assert ft.ratio(first, second).sf(1) == pytest.approx(truth, abs=1e-8)


def test_two_betas_with_almost_no_information():
    a, b = (ft.BetaBinomial.low_information(mean).update(0, trials=10).parameter() for mean in (0.2, 0.6))
    assert ft.prob_greater(a, b) == pytest.approx(0.25, abs=1e-5)


def test_closed_forms_and_plain_numbers():
    assert ft.ratio(Gamma(3, 3), Gamma(5, 5)).interval() == pytest.approx(stats.f(6, 10).interval(0.95))
    assert ft.prob_greater(Gamma(1, 2), Gamma(1, 3)) == pytest.approx(0.6)
    np.testing.assert_allclose(ft.prob_greater(Normal([0, 5], 3), Normal(0, 4)), stats.norm.cdf([0, 1]))
    assert ft.prob_greater(Poisson(3), 2) == pytest.approx(stats.poisson(3).sf(2))
    assert ft.prob_greater(2, Poisson(3)) == pytest.approx(stats.poisson(3).cdf(1))
    assert ft.difference(Gamma(3, 1), 2).interval() == pytest.approx(stats.gamma(3, -2).interval(0.95))


def test_known_differences_and_ratios():
    x = np.array([-9, -1, 0, 2, 14])
    skellam = ft.difference(Poisson(4), Poisson(2.5))
    np.testing.assert_allclose(
        [skellam.pmf(x), skellam.cdf(x)], [stats.skellam(4, 2.5).pmf(x), stats.skellam(4, 2.5).cdf(x)], rtol=1e-7
    )
    cauchy = ft.ratio(Normal(0, 2), Normal(0, 1))
    np.testing.assert_allclose(
        [cauchy.pdf(x), cauchy.cdf(x)], [stats.cauchy(0, 2).pdf(x), stats.cauchy(0, 2).cdf(x)], rtol=1e-5
    )
    assert np.isnan(cauchy.mean())
    check_contract(skellam)


def test_the_lift_of_an_ab_test():
    lift = ft.ratio(Beta(56, 446), Beta(41, 461))
    assert lift.mean() == pytest.approx(56 / 502 * 501 / 40)
    draws = lift.rvs(20_000, rng=0)
    assert lift.std() == pytest.approx(draws.std(), rel=0.03)
    assert (draws <= lift.ppf(0.1)).mean() == pytest.approx(0.1, abs=0.01)


TWO_ROWS = {
    "beta-binomial": lambda: ft.BetaBinomial(1, 2).predict(trials=[30, 28]),
    "gamma-Poisson": lambda: ft.GammaPoisson(1, 0.1).predict(exposure=[1.2, 1]),
    "waits": lambda: ft.GammaExponential(5, 2).predict(repeats=3).total(by=[0, 0, 1]),
    "normal": lambda: ft.NormalNormal(1, 5, 1).predict(repeats=3).total(by=[0, 0, 1]),
    "t": lambda: ft.NormalInverseGamma(1, 0.3, 3, 2).predict(repeats=3).total(by=[0, 0, 1]),
    "votes": lambda: ft.DirichletMultinomial([5, 4, 1]).predict(20)[:2],
    "shares": lambda: ft.DirichletMultinomial([5, 4, 1]).parameter()[:2],
    "linear": lambda: ft.LinearModel(3, 0.5).update([[1, 0]], [2]).predict([[1, 1], [1.3, 0.9]]),
    "totals": lambda: ft.GammaPoisson([2, 3], 0.1).predict(repeats=2).total(by=[0, 1, 0, 1]),
}


@pytest.mark.parametrize("name", TWO_ROWS)
def test_two_rows_of_one_model_match_joint_draws(name):
    rows = TWO_ROWS[name]()
    first, second = rows.rvs(200_000, rng=0).T
    assert ft.prob_greater(rows[0], rows[1]) == pytest.approx((first > second).mean(), abs=0.005)
    gap, cut = ft.difference(rows[0], rows[1]), np.quantile(first - second, 0.9, method="lower")
    assert gap.cdf(cut) == pytest.approx((first - second <= cut).mean(), abs=0.005)
    assert gap.std() == pytest.approx((first - second).std(), rel=0.03)


def test_dependence_follows_the_model_object():
    model = ft.NormalNormal(0, 3, 1)
    assert ft.difference(model.predict(), model.predict()).var() == pytest.approx(2)
    assert ft.difference(model.predict(), ft.NormalNormal(0, 3, 1).predict()).var() == pytest.approx(20)
    assert ft.difference(model.predict(), model.parameter()).var() == pytest.approx(1, rel=0.02)
    assert ft.prob_greater(model.parameter(), model.parameter()) == 0
    assert ft.prob_greater(model.parameter().transform(lambda x: x + 0.1), model.parameter()) == 1


def test_each_arm_against_the_control():
    arms = ft.BetaBinomial(1, 1).update_separately([40, 55, 30], trials=500).parameter()
    expected = [0, ft.prob_greater(Beta(56, 446), Beta(41, 461)), ft.prob_greater(Beta(31, 471), Beta(41, 461))]
    np.testing.assert_allclose(ft.prob_greater(arms, arms[0]), expected, atol=1e-8)
    lift = ft.ratio(arms, arms[0]).to_frame()
    assert lift.row(0) == (1, 0, 1, 1, 1)
    assert lift["median"][1] == pytest.approx(ft.ratio(arms[1], arms[0]).median())


def test_a_row_as_a_share_of_its_own_total():
    waits = ft.GammaExponential(3, 1).predict(repeats=4)
    np.testing.assert_allclose(
        ft.ratio(waits[0], waits.total()).cdf([0.1, 0.5]), stats.beta(1, 3).cdf([0.1, 0.5]), atol=0.003
    )


def test_ratio_of_counts():
    a, b, counts = Poisson(30), Poisson(25), np.arange(1, 120)
    truth = a.pmf(0) + a.pmf(counts) @ (counts[:, None] / counts <= 1.2) @ b.pmf(counts)
    assert ft.ratio(a, b).cdf(1.2) == pytest.approx(truth, abs=1e-9)
    with pytest.raises(ft.InputError, match="probability that b is 0"):
        ft.ratio(a, Poisson(2))


def test_bad_arguments():
    with pytest.raises(ft.InputError, match="is a model"):
        ft.prob_greater(ft.BetaBinomial(1, 1), 0.5)
    with pytest.raises(ft.InputError, match="shapes do not match"):
        ft.difference(Normal([0, 1], 1), Normal([0, 1, 2], 1))


def test_the_second_law_is_inverted_once_for_all_points(monkeypatch):
    old, new = ft.BetaBinomial(1, 1).update_separately([120, 151], trials=[2400, 2380]).parameter()
    counts, invert = [], Beta._quantile
    monkeypatch.setattr(Beta, "_quantile", lambda law, q, upper: counts.append(q.size) or invert(law, q, upper))
    x = np.linspace(0.8, 2, 200)
    density = ft.ratio(new, old).pdf(x)
    assert sum(counts) < 2000
    b = np.linspace(0.01, 0.12, 2001)[:, None]
    expected = np.trapezoid(b * stats.beta(152, 2230).pdf(x * b) * stats.beta(121, 2281).pdf(b), b, axis=0)
    np.testing.assert_allclose(density, expected, rtol=1e-6)
