import numpy as np
import pytest
from scipy import stats

from foretell.distributions.tabulated import Tabulated, from_sample, grid_table
from tests.contract import check_contract

EVEN = (np.arange(100_000) + 0.5) / 100_000
LEVELS = np.array([0.001, 0.03, 0.3, 0.5, 0.8, 0.999])


@pytest.mark.parametrize("truth", [stats.norm(3, 2), stats.gamma(2), stats.poisson(3), stats.nbinom(5, 0.001)])
def test_a_sample_gives_back_its_law(truth):
    law = from_sample(truth.ppf(EVEN), discrete=hasattr(truth, "pmf"))
    points = truth.ppf(LEVELS)
    np.testing.assert_allclose(law.cdf(points), truth.cdf(points), atol=5e-4)
    assert (law.mean(), law.std()) == pytest.approx((truth.mean(), truth.std()), rel=0.005)


def test_weights_change_the_law():
    draws = stats.norm.ppf(EVEN)
    np.testing.assert_allclose(
        from_sample(draws, np.exp(draws / 2)).cdf(stats.norm(0.5).ppf(LEVELS)), LEVELS, atol=5e-4
    )


def test_a_grid_gives_back_its_law():
    grid = np.linspace(0.005, 24.995, 2500)[:, None]
    law = Tabulated(grid_table(grid, stats.gamma(3).pdf(grid) / 100))[0]
    np.testing.assert_allclose(law.cdf(stats.gamma(3).ppf(LEVELS)), LEVELS, atol=5e-4)


def test_contract_for_measurements():
    check_contract(from_sample(np.c_[stats.norm.ppf(EVEN), stats.gamma(6).ppf(EVEN)]), tolerance=1e-3)


def test_contract_for_counts():
    draws = np.random.default_rng(0).poisson([0.2, 40], (20_000, 2)).astype(float)
    check_contract(from_sample(draws, discrete=True), tolerance=1e-3)


def test_a_count_that_was_never_drawn_has_no_mass():
    law = from_sample(np.repeat([0.0, 5.0], [3000, 7000]), discrete=True)
    assert law.pmf([0, 2, 5]) == pytest.approx([0.3, 0, 0.7], abs=1e-4)


@pytest.mark.parametrize("discrete", [False, True])
def test_equal_draws_are_a_known_value(discrete):
    law = from_sample(np.full(100, 4.0), discrete=discrete)
    assert (law.mean(), law.std(), *law.interval(), law.cdf(3), law.cdf(5)) == pytest.approx((4, 0, 4, 4, 0, 1))
