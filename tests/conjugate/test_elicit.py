import numpy as np
import pytest
from scipy import special

import foretell as ft


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_intervals_for_rates(level):
    ends = np.sort(10 ** np.random.default_rng(0).uniform(-9, 9, (2, 40)), axis=0)
    ends = np.hstack([ends, [[1e-9, 1e-9, 0.999e9, 5], [1e9, 2e-9, 1e9, 5.0001]]])
    prior = ft.GammaPoisson.from_interval(*ends, level)
    np.testing.assert_allclose(prior.parameter().interval(level), ends, rtol=1e-8)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_intervals_for_probabilities(level):
    ends = np.sort(special.expit(np.random.default_rng(0).uniform(-20.7, 13.8, (2, 40))), axis=0)
    ends = np.hstack([ends, [[1e-9, 1e-9, 1 - 2e-6, 0.4999], [1 - 1e-6, 1.01e-9, 1 - 1e-6, 0.5]]])
    prior = ft.BetaBinomial.from_interval(*ends, level)
    np.testing.assert_allclose(prior.parameter().interval(level), ends, rtol=1e-8)


def test_intervals_for_the_other_models():
    assert ft.GammaExponential.from_interval(2, 9).parameter().interval() == pytest.approx((2, 9))
    assert ft.NormalNormal.from_interval(-2, 9, noise_sd=1).parameter().interval() == pytest.approx((-2, 9))
    prior = ft.NormalInverseGamma.from_interval(-2, 9, 0.8, noise_sd=4)
    assert prior.parameter("mean").interval(0.8) == pytest.approx((-2, 9))


@pytest.mark.parametrize(
    "prior",
    [
        ft.BetaBinomial.from_mean(0.2, 6),
        ft.GammaPoisson.from_mean(0.2, 6),
        ft.NormalNormal.from_mean(0.2, 6, noise_sd=3),
        ft.NormalInverseGamma.from_mean(0.2, 6, noise_sd=3),
    ],
)
def test_the_posterior_mean_is_a_weighted_average(prior):
    posterior = prior.update([1, 0, 1, 1])
    assert (prior.sample_size, posterior.sample_size) == pytest.approx((6, 10))
    assert posterior.predict().mean() == pytest.approx((6 * 0.2 + 4 * 0.75) / 10)


def test_low_information():
    assert ft.GammaPoisson.low_information(5) == ft.GammaPoisson(0.005, 0.001)
    assert repr(ft.BetaBinomial.low_information(0.3)).endswith("mean 0.3, sample size 0.001)")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ft.BetaBinomial.from_interval(10, 30), "lower is 10"),
        (lambda: ft.GammaPoisson.from_interval(3, 2), "above lower"),
        (lambda: ft.GammaPoisson.from_interval(1e-300, 1e300), "less extreme"),
        (lambda: ft.GammaPoisson.from_mean(5, 0), "sample_size is 0"),
    ],
)
def test_bad_statements(call, message):
    with pytest.raises(ft.InputError, match=message):
        call()
