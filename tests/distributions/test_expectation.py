import math

import numpy as np
import pytest
from scipy import stats

import foretell as ft
from foretell.distributions.beta import Beta
from foretell.distributions.beta_binomial import BetaBinomialLaw
from foretell.distributions.gamma import Gamma
from foretell.distributions.lomax import Lomax
from foretell.distributions.negative_binomial import NegativeBinomial
from foretell.distributions.normal import Normal
from foretell.distributions.poisson import Poisson
from foretell.distributions.student_t import StudentT

LAWS = [
    Gamma([0.001, 2, 1e8], 3),
    Beta(0.5, 0.5),
    StudentT(2.5, 1, 2),
    Lomax(2.2, 1),
    Poisson([0, 0.01, 7, 1e9]),
    NegativeBinomial([0.001, 2, 50], [5, 1e9, 300]),
    BetaBinomialLaw([1, 30, 1e7], 0.5, 0.7),
]


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law.law)
def test_moments_and_the_chance_of_an_event(law):
    mean, cut = law.mean(), law.ppf(0.8)
    np.testing.assert_allclose(law.expect(lambda z: z), mean, rtol=1e-9)
    np.testing.assert_allclose(law.expect(lambda z: (z - mean) ** 2), law.var(), rtol=1e-8)
    np.testing.assert_allclose(law.expect(lambda z: z > cut), law.sf(cut), rtol=1e-7)


def test_sales_capped_by_each_rows_stock():
    stock, counts = np.array([2, 30, 450]), np.arange(20_000)[:, None]
    law = NegativeBinomial(3, [4, 20, 400])
    brute = (law.pmf(counts) * np.minimum(counts, stock)).sum(axis=0)
    np.testing.assert_allclose(law.expect(lambda z: np.minimum(z, stock)), brute, rtol=1e-9)


def test_a_function_of_one_number_at_a_time():
    assert Normal(0, 1).expect(lambda z: max(z, 0)) == pytest.approx(stats.norm.pdf(0), rel=1e-9)
    assert Normal(0, 1).expect(math.exp) == pytest.approx(math.exp(0.5), rel=1e-9)
    assert Poisson(3).expect(lambda z: 2) == pytest.approx(2)


def test_far_tails_are_followed_where_they_matter():
    assert Normal(0, 6).expect(np.exp) == pytest.approx(math.exp(18), rel=1e-9)
    assert Poisson(30).expect(np.exp) == pytest.approx(math.exp(30 * (math.e - 1)), rel=1e-9)
    assert Normal(0, 1).expect(lambda z: z > 10) == pytest.approx(stats.norm.sf(10), rel=1e-6, abs=0)


def test_a_mean_that_does_not_exist():
    assert Lomax(1, 1).expect(lambda z: z) == np.inf
    assert np.isnan(StudentT(1, 0, 1).expect(lambda z: z))


def test_missing_rows_and_bad_functions():
    np.testing.assert_allclose(Poisson([np.nan, 2]).expect(lambda z: z), [np.nan, 2])
    np.testing.assert_allclose(Normal([np.nan, 2], 1).expect(lambda z: z), [np.nan, 2])
    with pytest.raises(ft.InputError, match="must be a function"):
        Poisson(1).expect(3)
    with pytest.raises(ft.InputError, match="one number for each value"):
        Poisson(1).expect(np.ravel)


def test_rough_functions_of_many_counts():
    flat = BetaBinomialLaw(99_999, 1, 1)
    assert flat.expect(lambda z: z % 2 == 0) == pytest.approx(0.5)
    assert flat.expect(lambda z: z == 777) == pytest.approx(1e-5)
    assert BetaBinomialLaw(999_999, 1, 1).expect(lambda z: z % 1000 == 7) == pytest.approx(0.001)
    assert NegativeBinomial(5, 5e4).expect(lambda z: z % 12) == pytest.approx(5.5)
    with pytest.raises(ft.InputError, match="too often"):
        NegativeBinomial(5, 1e10).expect(lambda z: z % 12)


def test_narrow_and_rough_functions_of_a_continuous_law():
    truth = stats.norm.cdf(1.01) - stats.norm.cdf(1)
    assert Normal(0, 1).expect(lambda x: (x > 1) & (x < 1.01)) == pytest.approx(truth, rel=1e-6)
    with pytest.raises(ft.InputError, match="too often"):
        Normal(0, 1e6).expect(lambda x: np.floor(x) % 2)


@pytest.mark.parametrize("family", ["student_t", "gamma", "gaussian"])
def test_a_regressions_rows(family):
    x = np.linspace(1, 3, 40)
    model = ft.fit("y ~ x", {"x": x, "y": np.random.default_rng(0).gamma(20, x)}, family=family)
    rows = model.predict({"x": [1, 2, np.e]})
    cut = rows.ppf(0.8)
    np.testing.assert_allclose(rows.expect(lambda z: z > cut), 0.2, rtol=1e-5)
    np.testing.assert_allclose(rows.expect(lambda z: z), rows.mean(), rtol=1e-4)
