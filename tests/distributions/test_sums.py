from functools import reduce

import numpy as np
import pytest
from scipy import integrate, stats

from foretell.distributions.beta_binomial import BetaBinomialLaw
from foretell.distributions.binomial import Binomial
from foretell.distributions.gamma import Gamma
from foretell.distributions.lomax import Lomax
from foretell.distributions.negative_binomial import NegativeBinomial
from foretell.distributions.student_t import StudentT
from foretell.distributions.sums import independent_sum
from tests.contract import check_contract


def whole(terms):
    return independent_sum(terms, np.zeros(len(terms), dtype=np.intp), 1)[0]


@pytest.mark.parametrize("seed", range(6))
def test_counts_equal_direct_convolution(seed):
    rng = np.random.default_rng(seed)
    a, b, size = 10 ** rng.uniform(-0.7, 1.3, (3, 14))
    terms = [
        NegativeBinomial(a, b),
        BetaBinomialLaw(np.floor(size), a, b),
        Binomial(np.floor(size), np.clip(a / 5 - 0.1, 0, 1)),
    ][seed % 3]
    codes, counts = rng.permutation(np.r_[0, [1] * 4, [2] * 9]), np.arange(600)
    sums = independent_sum(terms, codes, 3)
    for code in range(3):
        truth = reduce(np.convolve, terms[codes == code].pmf(counts[:, None]).T)[:600]
        np.testing.assert_allclose(sums[code].pmf(counts), truth, atol=1e-13)
        np.testing.assert_allclose(sums[code].cdf(counts), truth.cumsum(), atol=1e-12)
    check_contract(sums)


@pytest.mark.parametrize(("rows", "odds", "tolerance"), [(100_000, 0.3, 1e-9), (3, 1e7, 1e-7), (300, 1e7, 1e-5)])
@pytest.mark.slow
def test_many_or_huge_negative_binomials(rows, odds, tolerance):
    # With one ratio of mean to shape the sum is negative binomial, which the convolution does not know.
    shapes = np.random.default_rng(0).uniform(2, 9, rows)
    total, truth = whole(NegativeBinomial(shapes, shapes * odds)), NegativeBinomial(shapes.sum(), shapes.sum() * odds)
    x = truth.ppf([1e-4, 0.1, 0.5, 0.9, 0.9999])
    np.testing.assert_allclose(total.cdf(x), truth.cdf(x), atol=tolerance, rtol=0)


def test_continuous_terms():
    total, truth = whole(Gamma([1, 1, 2.5, 40], 3)), stats.gamma(44.5, scale=1 / 3)
    x = truth.ppf([0.001, 0.3, 0.99])
    np.testing.assert_allclose(total.cdf(x), truth.cdf(x), atol=1e-6, rtol=0)
    terms = Lomax([3, 8], [2, 30])
    exact = integrate.quad(lambda x: terms[0].pdf(x) * terms[1].cdf(5 - x), 0, 5)[0]
    assert whole(terms).cdf(5) == pytest.approx(exact, abs=1e-5)


def test_very_heavy_tails_come_from_draws():
    q = np.array([0.01, 0.2, 0.5, 0.95])
    np.testing.assert_allclose(whole(StudentT(1, [0, 1, 2], [1, 2, 3])).cdf(stats.cauchy(3, 6).ppf(q)), q, atol=0.003)


def test_a_missing_term_blanks_only_its_own_sum():
    for terms in (NegativeBinomial(2, [1, np.nan, 3, 4]), Gamma(2, [1, np.nan, 3, 4])):
        sums = independent_sum(terms, np.array([0, 0, 1, 1]), 2)
        assert np.isnan([sums.mean(), sums.cdf(3), sums.median()]).tolist() == [[True, False]] * 3
