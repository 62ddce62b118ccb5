import numpy as np
import pytest
from scipy import stats

from foretell.distributions import search
from foretell.distributions.beta_prime import BetaPrime
from foretell.distributions.lomax import Lomax
from foretell.distributions.normal import Normal
from foretell.distributions.poisson import Poisson
from foretell.distributions.student_t import StudentT
from tests.mixture import Mixture


def counting(law, monkeypatch):
    sizes, cdf = [], type(law)._cdf
    monkeypatch.setattr(type(law), "_cdf", lambda self, x: sizes.append(x.size) or cdf(self, x))
    return sizes


def test_a_right_guess_for_a_count_costs_two_evaluations(monkeypatch):
    law = Poisson(np.linspace(20, 9000, 50))
    truth = stats.poisson(law.mean()).ppf(0.3)
    monkeypatch.setattr(Poisson, "_quantile_guess", lambda self, q, upper: (truth, np.sqrt(truth)))
    sizes = counting(law, monkeypatch)
    np.testing.assert_array_equal(law.ppf(0.3), truth)
    assert sizes == [50, 50]


def test_a_smooth_cdf_takes_few_evaluations(monkeypatch):
    law = Mixture([1, 1], Normal([0, 1], [1, 2]))
    sizes = counting(law, monkeypatch)
    law.ppf(0.025)
    assert len(sizes) <= 7


@pytest.mark.parametrize("law", [Lomax(0.05, 1e-6), Lomax(1e6, 1), StudentT(0.4, 1e3, 1e-3), Normal(-1e9, 5)])
def test_the_search_finds_remote_quantiles(law):
    q = np.array([1e-14, 1e-6, 0.3, 0.9, 1 - 1e-9])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(search.quantile(law, q, upper=False), law.ppf(q), rtol=1e-9)
        np.testing.assert_allclose(search.quantile(law, q, upper=True), law.isf(q), rtol=1e-9)


def test_far_apart_peaks_and_rows_that_do_not_affect_each_other():
    law = Mixture([1, 2], Normal([[0, 0], [1e6, 3]], [[1e-3, 1], [1, 1]]))
    q = np.array([[0.1], [0.34], [0.9]])
    np.testing.assert_allclose(law.cdf(law.ppf(q)), np.broadcast_to(q, (3, 2)), atol=1e-9)
    np.testing.assert_array_equal(law.ppf(q)[:, 1], law[1].ppf(q[:, 0]))


def test_a_quantile_past_the_largest_float_is_infinite():
    assert BetaPrime(2, 0.001, 1).isf(0.01) == np.inf


def test_bisect_finds_the_exact_float():
    roots = np.array([-3e200, -1.5, 0.0, 1e-300, np.pi])
    np.testing.assert_array_equal(search.bisect(lambda x: x >= roots, np.full(5, -np.inf), np.full(5, np.inf)), roots)
