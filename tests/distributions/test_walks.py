import numpy as np
import pytest
from scipy import stats

from foretell.distributions import search, walks
from foretell.distributions.beta_binomial import BetaBinomialLaw
from foretell.distributions.negative_binomial import NegativeBinomial


def random_law(kind, size, seed=0):
    def spread(low, high):
        return 10.0 ** rng.uniform(low, high, size)

    rng = np.random.default_rng(seed)
    if kind is NegativeBinomial:
        return NegativeBinomial(spread(-3, 9), spread(-4, 5))
    return BetaBinomialLaw(np.floor(spread(-0.3, 3.5)), spread(-3, 6), spread(-3, 6))


@pytest.mark.parametrize("kind", [NegativeBinomial, BetaBinomialLaw])
@pytest.mark.parametrize("q", [1e-14, 0.025, 0.5, 0.975, 1 - 1e-9])
def test_walk_and_search_agree(kind, q):
    law = random_law(kind, 3000)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(law.ppf(q), search.quantile(law, np.asarray(q), upper=False))
        np.testing.assert_array_equal(law.isf(q), search.quantile(law, np.asarray(q), upper=True))


@pytest.mark.parametrize(
    ("kind", "kernel"),
    [(NegativeBinomial, walks.negative_binomial_quantiles), (BetaBinomialLaw, walks.beta_binomial_quantiles)],
)
def test_plain_and_compiled_kernels_agree_and_settle_most_rows(kind, kernel):
    arguments = *random_law(kind, 300).parameters, np.full(300, 0.025), np.full(300, 0.975)
    plain, compiled = np.empty((2, 2, 300))
    kernel.plain(*arguments, plain)
    kernel.compiled()(*map(np.array, arguments), compiled)
    np.testing.assert_array_equal(plain, compiled)
    assert np.isnan(plain).mean() < 0.2


def test_intervals_equal_scipys():
    rng = np.random.default_rng(1)
    n, (a, b) = rng.integers(30, 100, 200), rng.uniform(0.5, 40, (2, 200))
    np.testing.assert_array_equal(BetaBinomialLaw(n, a, b).interval(), stats.betabinom(n, a, b).interval(0.95))
    np.testing.assert_array_equal(NegativeBinomial(a, n).interval(), stats.nbinom(a, a / (a + n)).interval(0.95))


def test_exact_ties_go_to_the_least_count():
    flat = BetaBinomialLaw(39, 1, 1)
    assert flat.interval(0.95) == (0, 38)
    np.testing.assert_array_equal(flat.ppf(np.arange(1, 40) / 40), np.arange(39))


@pytest.mark.parametrize("law", [NegativeBinomial(3, 20), BetaBinomialLaw(60, 2, 3), BetaBinomialLaw(1e8, 30, 5e7)])
def test_ppf_undoes_cdf(law):
    counts = np.arange(60.0)
    np.testing.assert_array_equal(law.ppf(law.cdf(counts)), counts)
    np.testing.assert_array_equal(law.isf(law.sf(counts + 20)), np.minimum(counts + 20, law.support()[1]))


@pytest.mark.parametrize(
    "law",
    [
        NegativeBinomial(0.001, 1e9),
        NegativeBinomial(1e9, 1e12),
        BetaBinomialLaw(1e8, 0.3, 2),
        BetaBinomialLaw(1e8, 1e9, 1e7),
    ],
)
def test_quantiles_of_huge_counts(law):
    q = np.array([1e-20, 0.01, 0.5, 0.999])
    counts = law.ppf(q)
    assert (law.cdf(counts - 1) < q).all()
    assert (q <= law.cdf(counts) * (1 + 1e-11)).all()
