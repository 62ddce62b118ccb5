"""Comparisons of comparisons, of counts with numbers, and of laws that pile up at an end."""

from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, special, stats

import foretell as ft
from foretell.distributions.beta import Beta
from foretell.distributions.gamma import Gamma

CARS = Path(__file__).parents[2] / "examples" / "cars.csv"
LEVELS = np.array([0.025, 0.3, 0.5, 0.975])
SIZE = 1_000_000


def assert_matches(law, draws):
    np.testing.assert_allclose(law.cdf(np.quantile(draws, LEVELS)), LEVELS, atol=0.004)


def test_nested_comparisons_keep_their_shared_arm():
    wins = np.array([40, 55, 49])
    arms = ft.BetaBinomial(1, 1).update_separately(wins, trials=500).parameter()
    a, b, c = np.random.default_rng(0).beta(1 + wins, 501 - wins, (SIZE, 3)).T
    lifts = ft.ratio(ft.difference(arms[1:], arms[0]), arms[0])
    assert_matches(lifts[0], (b - a) / a)
    assert_matches(ft.difference(lifts[0], lifts[1]), (b - c) / a)
    assert_matches(ft.difference(ft.ratio(arms[1], arms[0]).transform(np.log), arms[0]), np.log(b / a) - a)
    chance = ft.prob_greater(ft.ratio(arms[1], arms[0]), ft.ratio(arms[2], arms[0]))
    assert chance == pytest.approx((b > c).mean(), abs=0.004)


def test_nested_independent_comparisons():
    a, b, c, d = np.random.default_rng(0).beta([3, 4, 3, 4], [5, 5, 9, 9], (SIZE, 4)).T
    law = ft.difference(ft.difference(Beta(3, 5), Beta(4, 5)), ft.difference(Beta(3, 9), Beta(4, 9)))
    assert_matches(law, a - b - c + d)
    assert_matches(ft.difference(ft.ratio(Beta(3, 5), Beta(4, 5)), 1), a / b - 1)


def test_a_straight_line_has_no_difference_in_differences():
    model = ft.fit("dist ~ speed", CARS, family="gaussian")
    together = model.predict_mean({"speed": [10, 11, 20, 21]})
    apart = [model.predict_mean({"speed": [speed]})[0] for speed in (10, 11, 20, 21)]
    for mu in (together, apart):
        assert ft.difference(ft.difference(mu[3], mu[2]), ft.difference(mu[1], mu[0])).std() < 1e-9
    rows = model.predict({"speed": [10, 20]})
    assert ft.difference(ft.difference(rows.total(), rows[0]), rows[1]).std() < 1e-9


def test_leaves_from_several_models_and_predictions():
    first, second, rng = ft.GammaPoisson(9, 0.5), ft.GammaPoisson(4, 0.3), np.random.default_rng(0)
    rate, other = rng.gamma(9, 2, SIZE), rng.gamma(4, 1 / 0.3, SIZE)
    gaps = [ft.difference(first.predict(repeats=3).total(), second.predict())]
    gaps.append(ft.difference(first.parameter().transform(lambda x: 3 * x), second.parameter()))
    assert_matches(ft.difference(*gaps), rng.poisson(3 * rate) - rng.poisson(other) - 3 * rate + other)


def test_the_same_pick_of_a_batch_is_the_same_model():
    batch = ft.GammaPoisson([3, 30], 1)
    assert ft.difference(batch[0].parameter(), batch[-2].parameter()).std() == 0
    assert ft.difference(batch[0].parameter(), batch[1].parameter()).var() == pytest.approx(33)


@pytest.mark.parametrize("shapes", [(10.0005, 0.0005), (0.0005, 10.0005), (10.1, 0.1), (0.01, 0.01)])
@pytest.mark.slow
def test_twins_that_pile_up_at_an_end(shapes):
    gap, lift = (compare(Beta(*shapes), Beta(*shapes)) for compare in (ft.difference, ft.ratio))
    np.testing.assert_allclose([gap.sf(0), lift.cdf(1), gap.median(), lift.median()], [0.5, 0.5, 0, 1], atol=1e-7)
    lower, upper = gap.interval()
    assert lower == pytest.approx(-upper, rel=1e-4, abs=1e-12)


def test_piles_of_different_depths():
    # So near 0, −log X is exponential with rate a.
    a, b = Beta(0.001, 1), Beta(0.003, 1)
    assert ft.difference(a, b).sf(0) == pytest.approx(0.25, abs=1e-8)
    assert ft.ratio(a, b).sf(1e100) == pytest.approx(0.25 * 1e100**-0.003, abs=1e-8)
    assert ft.ratio(a, b).mean() == np.inf
    assert ft.ratio(a, Beta(3, 2)).mean() == pytest.approx(a.mean() * stats.beta(3, 2).expect(lambda x: 1 / x))
    assert ft.difference(Gamma(0.001, 1), Gamma(0.003, 1)).sf(0) == pytest.approx(special.betainc(0.003, 0.001, 0.5))
    truth = integrate.quad(lambda u: stats.beta.cdf(stats.beta.ppf(u, 3, 0.5) - 0.2, 0.5, 2), 0, 1, epsabs=1e-10)[0]
    assert ft.difference(Beta(0.5, 2), Beta(3, 0.5)).cdf(-0.2) == pytest.approx(truth, abs=1e-7)


@pytest.mark.parametrize(
    "step",
    [lambda z, d, r: d(z, 0.5), lambda z, d, r: d(0.1, z), lambda z, d, r: r(z, 3), lambda z, d, r: r(d(z, 2), -7)],
)
def test_counts_against_a_number(step):
    law = step(ft.GammaPoisson(3, 1).predict(), ft.difference, ft.ratio)
    values, masses = step(np.arange(200.0), np.subtract, np.divide), stats.nbinom.pmf(np.arange(200), 3, 0.5)
    below = (values <= values[:, None]) @ masses
    np.testing.assert_allclose(law.cdf(values), below, atol=1e-12)
    np.testing.assert_allclose(law.ppf(LEVELS), [values[below >= q - 1e-12].min() for q in LEVELS])
    assert law.expect(np.square) == pytest.approx(masses @ values**2)
    with pytest.raises(ft.InputError, match="no density"):
        law.pdf(0.5)


def test_a_count_less_a_whole_number_is_a_count():
    assert ft.difference(5, ft.GammaPoisson(3, 1).predict()).pmf(1) == pytest.approx(stats.nbinom.pmf(4, 3, 0.5))


def test_the_mean_of_a_function_of_a_ratio_of_counts():
    k = np.arange(1.0, 400)
    masses = np.outer(stats.nbinom.pmf(k, 60, 0.5), stats.nbinom.pmf(k, 50, 0.5))
    law = ft.ratio(ft.GammaPoisson(60, 1).predict(), ft.GammaPoisson(50, 1).predict())
    assert law.expect(np.sqrt) == pytest.approx((masses * np.sqrt(k[:, None] / k)).sum(), rel=1e-8)
    model = ft.GammaPoisson(60, 1)
    shared = ft.ratio(model.predict(), model.predict())
    assert shared.expect(lambda x: x / (1 + x)) == pytest.approx(0.5, rel=1e-8)
