import numpy as np
import pytest

from foretell.distributions.binomial import Binomial
from foretell.distributions.normal import Normal
from foretell.plots.calibration import PIT_GRID, pit_band, plot_observed
from foretell.scores.validation import Validation


@pytest.mark.parametrize("rows", [20, 500])
def test_the_band_holds_whole_curves(rows):
    lower, upper = pit_band(rows)
    shares = (np.random.default_rng(5).random((2000, rows, 1)) <= PIT_GRID).mean(axis=1)
    assert 0.935 < ((shares >= lower) & (shares <= upper)).all(axis=1).mean() < 0.97


def test_the_curve_is_the_excess_of_small_pits(ax):
    y = np.random.default_rng(0).normal(size=200)
    law = Normal(np.ones(200), 1)
    x, excess = Validation(y, law.logpdf(y), lambda: law).plot(ax).lines[-1].get_data()
    assert excess[50] == pytest.approx(100 * np.mean(y < 1) - x[50])


def test_misses_are_marked(ax):
    plot_observed(np.array([0.0, 9, np.nan, 2]), Normal([0, 1, np.nan, 2], 1), ax)
    np.testing.assert_array_equal(ax.collections[-1].get_offsets(), [[1, 9]])


def test_yes_no_outcomes_are_pooled(ax):
    chance = np.repeat([0.2, 0.8], 10)
    outcome = np.r_[np.arange(10) < 3, np.arange(10) < 9].astype(float)
    np.testing.assert_allclose(
        plot_observed(outcome, Binomial(1, chance), ax).lines[-1].get_xydata(), [[0.2, 0.3], [0.8, 0.9]]
    )
