import numpy as np
import pytest
from scipy import stats

from foretell import InputError
from foretell.distributions.normal import Normal
from foretell.distributions.poisson import Poisson
from foretell.scores.validation import Validation


def counts(mean, y, **options):
    law = Poisson(mean)
    return Validation(y, law.logpmf(y), lambda: law, **options)


@pytest.fixture
def sample():
    rng = np.random.default_rng(1)
    mean = rng.uniform(0.2, 3, 20_000)
    return mean, rng.poisson(mean).astype(float)


def test_the_log_score_does_not_build_the_predictive():
    scores = np.array([-1.0, -2.0, np.nan, -4.0])
    result = Validation(np.zeros(4), scores, lambda: pytest.fail("the predictive was built"))
    assert result.elpd == -7
    assert result.se == pytest.approx(np.sqrt(3) * np.std([1, 2, 4], ddof=1))
    assert repr(result) == "Validation(elpd=-7.00, se=2.65, rows=3)"


def test_groups_give_the_error_of_their_sums():
    scores = np.array([-1.0, -2.0, np.nan, -4.0, -8.0])
    result = Validation(np.zeros(5), scores, None, groups=np.array([0, 5, -1, 0, 2]))
    assert result.se == pytest.approx(np.sqrt(3) * np.std([5, 2, 8], ddof=1))


def test_one_row_has_no_standard_error():
    assert np.isnan(Validation(np.zeros(1), np.array([-1.0]), None).se)


def test_a_weight_is_a_repeat(sample):
    mean, y = (column[:50] for column in sample)
    weights = np.arange(50) % 3 + 1
    tally, long = counts(mean, y, weights=weights.astype(float)), counts(mean.repeat(weights), y.repeat(weights))
    assert (tally.elpd, tally.se, tally.crps) == pytest.approx((long.elpd, long.se, long.crps))
    assert tally.coverage(0.8) == pytest.approx(long.coverage(0.8))


def test_the_pit_of_counts_is_uniform_and_repeatable(sample):
    pit = counts(*sample).pit
    assert stats.kstest(pit, "uniform").pvalue > 0.01
    np.testing.assert_array_equal(pit, counts(*sample).pit)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_coverage_of_small_counts_is_nominal(sample, level):
    assert counts(*sample).coverage(level) == pytest.approx(level, abs=0.01)


def test_continuous_scores_skip_rows_that_were_not_scored():
    y, law = np.array([0.0, 9.0, 3.0, -1.0]), Normal([0, np.nan, 0, 0], 1)
    result = Validation(y, law.logpdf(y), lambda: law)
    np.testing.assert_allclose(result.pit, [0.5, np.nan, *stats.norm.cdf([3, -1])])
    assert result.coverage(0.95) == pytest.approx(2 / 3)
    grid = np.linspace(-10, 10, 400_001)
    by_definition = [np.trapezoid((stats.norm.cdf(grid) - (grid >= at)) ** 2, grid) for at in (0, 3, -1)]
    assert result.crps == pytest.approx(np.mean(by_definition), abs=1e-4)


def test_bad_arguments_are_refused(sample):
    with pytest.raises(InputError, match="level is 95"):
        counts(*sample).coverage(95)
    with pytest.raises(InputError, match="'pit' or 'observed'"):
        counts(*sample).plot(kind="qq")
