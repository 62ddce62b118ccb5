"""Log densities and log tails, against the shared table and against mpmath on random cases."""

import csv

import mpmath as mp
import numpy as np
import pytest

import foretell as ft
from foretell.distributions.beta import Beta
from foretell.distributions.beta_binomial import BetaBinomialLaw
from foretell.distributions.beta_race import log_beta_below
from foretell.distributions.gamma import Gamma
from foretell.distributions.negative_binomial import NegativeBinomial
from foretell.distributions.student_t import StudentT
from tests.reference import REFERENCE, needs_reference

THROUGH_FORETELL = {
    "beta_binomial": lambda a, b, c: ft.BetaBinomial(b, c).predict(trials=a),
    "gamma_poisson": lambda a, b, c: ft.GammaPoisson(a, b).predict(exposure=c),
    "student_t": lambda a, b, c: ft.NormalInverseGamma(b, 1, a / 2, c**2 * a / 4).predict(),
    "normal": lambda a, b, c: ft.NormalNormal(a, 0.6 * b, 0.8 * b).predict(),
    "lomax": lambda a, b, c: ft.GammaExponential(a, b).predict(),
}


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(60):
        yield


def logs(law, x):
    return [(law.logpmf if law.discrete else law.logpdf)(x), law.logcdf(x), law.logsf(x)]


def close(truth):
    return pytest.approx([float(value) for value in truth], rel=1e-9, abs=1e-9)


def spread(rng, low, high, size=None):
    return 10.0 ** rng.uniform(low, high, size)


def log_lower_beta(x, a, b):
    """log Iₓ(a, b) by the textbook continued fraction, from whichever side it converges on."""
    if x > (a + 1) / (a + b + 2):
        return mp.log(-mp.expm1(log_lower_beta(1 - x, b, a)))
    value, forward, backward = mp.mpf(1), mp.mpf(1), 0
    for step in range(1, 10**6):
        m = step // 2
        term = (-(a + m) * (a + b + m) if step % 2 else m * (b - m)) * x / ((a + step - 1) * (a + step))
        backward, forward = 1 / (1 + term * backward), 1 + term / forward
        value *= forward * backward
        if step % 2 and abs(forward * backward - 1) < 1e-28:
            break
    return a * mp.log(x) + b * mp.log(1 - x) - mp.log(a * mp.beta(a, b) * value)


def beta_binomial_mass(k, n, a, b):
    return mp.binomial(n, k) * mp.beta(a + k, b + (n - k)) / mp.beta(a, b)


@needs_reference
def test_every_value_of_the_shared_table():
    with (REFERENCE / "tails.csv").open() as file:
        _, *rows = csv.reader(file)
    assert len(rows) > 200
    for name, *values in rows:
        a, b, c, x, *truth = (float(value or "nan") for value in values)
        assert logs(THROUGH_FORETELL[name](a, b, c), x) == close(truth), (name, values)


@pytest.mark.parametrize("seed", range(25))
def test_negative_binomial(seed):
    rng = np.random.default_rng(seed)
    shape, mean = spread(rng, -3, 9), spread(rng, -6, 7)
    law, r = NegativeBinomial(shape, mean), mp.mpf(shape)
    p = r / (r + mean)
    for k in np.unique(np.floor(np.maximum(mean + law.std() * np.array([-60, -3, 0.3, 5, 60, 3000]), 0))).tolist():
        mass = mp.loggamma(r + k) - mp.loggamma(r) - mp.loggamma(k + 1) + r * mp.log(p) + k * mp.log(1 - p)
        assert logs(law, k) == close(
            [mass, log_lower_beta(p, r, mp.mpf(k + 1)), log_lower_beta(1 - p, mp.mpf(k + 1), r)]
        )


@pytest.mark.parametrize("seed", range(25))
def test_beta_binomial_by_sum_and_by_quadrature(seed):
    rng = np.random.default_rng(seed)
    n, (a, b) = int(spread(rng, 0.3, 2.3)), spread(rng, -3, 9 if seed % 2 else 2, 2)
    masses = [beta_binomial_mass(k, n, mp.mpf(a), mp.mpf(b)) for k in range(n + 1)]
    for k in {0, n // 3, int(n * a / (a + b) * 0.999), n - 1}:
        truth = [mp.log(masses[k]), mp.log(sum(masses[: k + 1])), mp.log(sum(masses[k + 1 :]))]
        assert logs(BetaBinomialLaw(n, a, b), k) == close(truth)
        with np.errstate(all="ignore"):
            assert list(log_beta_below(*np.array([[a, b], [b, a], [k + 1, n - k], [n - k, k + 1]]))) == close(truth[1:])


@pytest.mark.parametrize("seed", range(20))
def test_beta_binomial_with_up_to_a_billion_trials(seed):
    # With a whole-number a, Z ≤ k has a sum of a terms: the roles of prior and data swap.
    rng = np.random.default_rng(seed)
    n, a, b = int(spread(rng, 6, 9)), int(rng.integers(1, 12)), mp.mpf(spread(rng, -3, 4))
    law = BetaBinomialLaw(n, a, float(b))
    for k in {int(n * share) for share in (1e-3, float(a / (a + b)), 0.5, 0.99)}:
        ways = [mp.rf(b, j) / mp.factorial(j) * mp.beta(k + 1 + j, n - k + b) for j in range(a)]
        above = sum(ways) / mp.beta(k + 1, n - k)
        assert logs(law, k) == close([mp.log(beta_binomial_mass(k, n, a, b)), mp.log(1 - above), mp.log(above)])


@pytest.mark.parametrize("seed", range(15))
def test_student_t(seed):
    df = spread(np.random.default_rng(seed), -3, 9)
    law, nu = StudentT(df, 0, 1), mp.mpf(df)
    for t in map(mp.mpf, (0.3, 7, 45, 1e4, 1e20, 1e200)):
        density = -mp.log(mp.sqrt(nu) * mp.beta(nu / 2, 0.5)) - (nu + 1) / 2 * mp.log1p(t**2 / nu)
        tail = log_lower_beta(nu / (nu + t**2), nu / 2, mp.mpf(0.5)) - mp.log(2)
        assert logs(law, float(t)) == close([density, mp.log1p(-mp.exp(tail)), tail])
    q = np.array([1e-250, 1e-100, 1e-20, 1e-5, 0.3, 0.4999])
    q = q[q > law.sf(1e300)]
    np.testing.assert_allclose(law.sf(law.isf(q)), q, rtol=1e-9)


@pytest.mark.parametrize("seed", range(15))
def test_gamma_and_beta(seed):
    a, b = spread(np.random.default_rng(seed), -3, 8, 2)
    huge = mp.mpf(10) ** 35  # The gamma law is the limit of a beta law.
    for x in [*Gamma(a, 1).ppf([1e-30, 1e-6, 0.2]).tolist(), a / 3, a + 6 * a**0.5, 9 * a + 900]:
        density = (mp.mpf(a) - 1) * mp.log(x) - x - mp.loggamma(a)
        with mp.workdps(420):
            tails = log_lower_beta(x / huge, mp.mpf(a), huge), log_lower_beta(1 - x / huge, huge, mp.mpf(a))
        assert logs(Gamma(a, 1), x) == close([density, *tails])
    for x in map(mp.mpf, (1e-12, 0.01, 0.9 * a / (a + b), 0.6, 1 - 1e-9)):
        p, q = mp.mpf(a), mp.mpf(b)
        density = (p - 1) * mp.log(x) + (q - 1) * mp.log(1 - x) - mp.log(mp.beta(p, q))
        assert logs(Beta(a, b), float(x)) == close([density, log_lower_beta(x, p, q), log_lower_beta(1 - x, q, p)])


def test_a_far_tail_is_not_one_minus_the_cdf():
    assert ft.BetaBinomial(4, 196).predict(trials=1000).sf(200) == pytest.approx(3.7e-14, rel=0.02, abs=0)
