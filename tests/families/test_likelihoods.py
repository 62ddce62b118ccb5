import mpmath
import numpy as np
import pytest

from tests.families.laws import every_likelihood, likelihood, log_density, scipy_law

ETA = np.array([[-4.0, -0.5, 0.0, 1.0, 6.0]])
LEVELS = np.array([1e-4, 0.1, 0.5, 0.9, 1 - 1e-4])[:, None]


def prepared(name, values):
    law = scipy_law(name, ETA, values)
    return likelihood(name, values), law, law.ppf(LEVELS)


@every_likelihood
def test_density_and_tails_match_scipy(name, values):
    family, law, y = prepared(name, values)
    np.testing.assert_allclose(family.kernel(y, ETA) + family.constant(y), log_density(law, y), atol=1e-8)
    y = np.minimum(y, family.bounds()[1] - 1)
    for upper, expected in ((False, law.cdf(y)), (True, law.sf(y))):
        np.testing.assert_allclose(family.tail(y, ETA, upper), expected, rtol=1e-8)
        np.testing.assert_allclose(family.log_tail(y, ETA, upper), np.log(expected), atol=1e-8)


@every_likelihood
def test_derivatives_match_differences(name, values):
    family, _, y = prepared(name, values)
    step = 1e-5
    (_, gradient, curvature), above, below = (family.slopes(y, ETA + shift) for shift in (0, step, -step))
    np.testing.assert_allclose(gradient, (above[0] - below[0]) / (2 * step), rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(
        np.broadcast_to(curvature, y.shape), (below[1] - above[1]) / (2 * step), rtol=1e-5, atol=1e-7
    )


@every_likelihood
def test_the_threshold_kernel_is_the_fall_of_the_cdf(name, values):
    family = likelihood(name, values)
    y = np.minimum(scipy_law(name, np.full((1, 1), 0.5), values).median(), family.bounds()[1] - 1)
    centre, width = family.threshold(y)
    eta, step = centre + width * np.array([-1.0, 0.0, 1.5]), 1e-4 * width
    fall = scipy_law(name, eta - step, values).cdf(y) - scipy_law(name, eta + step, values).cdf(y)
    assert np.ptp(np.log(fall) - family.threshold_kernel(y, eta)) < 1e-5


@every_likelihood
def test_moments_match_scipy(name, values):
    family, law, _ = prepared(name, values)
    mean, variance, skewness = law.stats("mvs")
    np.testing.assert_allclose(family.mean(ETA), mean)
    np.testing.assert_allclose(family.noise(mean), variance)
    np.testing.assert_allclose(np.broadcast_to(family.lean(mean) / np.sqrt(variance), mean.shape), skewness, atol=1e-9)


@every_likelihood
def test_draws_follow_the_cdf(name, values):
    family, law, y = prepared(name, values)
    draws = family.draw(np.repeat(ETA, 20_000, axis=0), np.random.default_rng(0))
    assert np.abs((draws[:, None] <= y).mean(axis=0) - law.cdf(y)).max() < 0.013


@every_likelihood
def test_information_is_the_expected_curvature(name, values):
    family, eta = likelihood(name, values), np.full((1, 1), 0.3)
    y = scipy_law(name, eta, values).ppf((np.arange(4000) + 0.5) / 4000)
    assert family.information(eta) == pytest.approx(family.slopes(y, eta)[2].mean(), rel=0.01)


@pytest.mark.parametrize("eta", [-40.0, 40.0])
def test_a_chance_near_zero_or_one_keeps_its_digits(eta):
    family, rare = likelihood("binomial", {"trials": 10}), float(1 / (1 + mpmath.exp(40)))
    y, eta = np.full((1, 1), 9.0 if eta > 0 else 0.0), np.full((1, 1), eta)
    assert family.tail(y, eta, upper=eta.item() < 0).item() == pytest.approx(10 * rare, rel=1e-9, abs=0)
    assert family.slopes(y, eta)[2].item() == pytest.approx(10 * rare, rel=1e-9, abs=0)
