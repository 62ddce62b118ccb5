import numpy as np
import pytest

import foretell as ft
from foretell.distributions.beta import Beta
from foretell.distributions.binomial import Binomial
from foretell.distributions.exponential import Exponential
from foretell.distributions.gamma import Gamma
from foretell.distributions.half_normal import HalfNormal
from foretell.distributions.inverse_gamma import InverseGamma
from foretell.distributions.lognormal import LogNormal
from foretell.distributions.lomax import Lomax
from foretell.distributions.negative_binomial import NegativeBinomial
from foretell.distributions.normal import Normal
from foretell.distributions.poisson import Poisson
from foretell.distributions.student_t import StudentT
from foretell.distributions.uniform import Uniform
from tests.contract import check_contract
from tests.mixture import Mixture

LAWS = [
    Normal([0, 5], [1, 0.01]),
    StudentT([6, 300], 1, 2),
    Gamma([0.7, 3, 1e7], 2),
    InverseGamma([6, 40], 3),
    Beta([0.8, 4, 1e6], [2, 28, 1e7]),
    LogNormal([0, 3], 0.6),
    HalfNormal([1, 4]),
    Exponential([1, 0.1]),
    Lomax([7, 50], 3),
    Uniform(0, [1, 3]),
    Poisson([0.2, 4.5, 1e5]),
    Binomial([1, 30, 1e6], 0.3),
    NegativeBinomial([0.3, 5, 1e8], [2, 30, 7]),
]
MIXTURES = [
    Mixture([1, 3], Normal([0, 4], 1)),
    Mixture([1, 3], Poisson([[1, 20], [5, 30]])),
    Mixture([[1, 2], [3, 1]], Gamma([[2, 20], [5, 30]], 1)),
]


@pytest.mark.parametrize("law", LAWS + MIXTURES, ids=lambda law: type(law).__name__)
def test_contract(law):
    check_contract(law)


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law.law)
def test_a_missing_parameter_blanks_its_row_only(law):
    *first, last = law[0].parameters
    holed = type(law)(*first, [last, np.nan])
    density = holed.pmf if law.discrete else holed.pdf
    answers = [holed.cdf(-5), holed.sf(1), density(-1), density(1), holed.ppf(0), holed.median(), holed.mode()]
    answers += [holed.mean(), holed.std(), holed.rvs(rng=0), *holed.support(), *holed.interval(), *holed.hdi()]
    np.testing.assert_array_equal(np.isnan(answers), [[False, True]] * len(answers))


@pytest.mark.parametrize(
    "law", [ft.GammaPoisson(0.05, 1e-5).predict(), ft.BetaBinomial(0.3, 0.4).predict(trials=200_000)]
)
def test_wide_counts_with_much_mass_at_an_end(law):
    check_contract(law)
