import numpy as np
import pytest
from scipy import integrate

from foretell.distributions.beta_binomial import BetaBinomialLaw
from foretell.distributions.gamma import Gamma
from foretell.distributions.lomax import Lomax
from foretell.distributions.negative_binomial import NegativeBinomial
from foretell.distributions.normal import Normal
from foretell.distributions.poisson import Poisson
from foretell.distributions.student_t import StudentT
from tests.mixture import Mixture


@pytest.mark.parametrize(
    "law", [Poisson(0.05), NegativeBinomial(0.4, 30), BetaBinomialLaw(500, 0.5, 0.6), Poisson(4000)]
)
def test_counts_equal_the_sum_over_every_count(law):
    halves, y = np.arange(-5, 9000, 0.5)[:, None], np.array([-2, 0, 3, 7.5, 499, 4100])
    np.testing.assert_allclose(law.crps(y), ((law.cdf(halves) - (halves >= y)) ** 2).sum(axis=0) / 2, rtol=1e-6)


@pytest.mark.parametrize(
    "law",
    [
        Normal(1, 2),
        StudentT(3, 1, 2),
        StudentT(1, 0, 1),
        Gamma(0.5, 2),
        Lomax(0.8, 2),
        Mixture([1, 2], Normal([0, 9], 1)),
    ],
)
@pytest.mark.parametrize("y", [0.4, 60])
def test_continuous_laws_equal_the_integral(law, y):
    below = integrate.quad(lambda x: law.cdf(x) ** 2, law.support()[0], 0)[0]
    middle = integrate.quad(lambda x: law.cdf(x) ** 2, 0, y)[0]
    above = integrate.quad(lambda x: law.sf(x) ** 2, y, np.inf)[0]
    assert law.crps(y) == pytest.approx(below + middle + above, rel=1e-6)


def test_huge_counts_score_like_their_normal_limit():
    y = 1e12 + np.array([-3e6, 0, 1e9])
    np.testing.assert_allclose(Poisson(1e12).crps(y), Normal(1e12, 1e6).crps(y), rtol=1e-5)


def test_missing_values_and_tails_too_heavy_to_score():
    assert np.isnan(Poisson([2, np.nan, 2]).crps([np.nan, 1, 1])).tolist() == [True, True, False]
    assert Lomax(0.4, 1).crps(1) == Gamma(2, 1).crps(np.inf) == np.inf
