import numpy as np
import pytest
from scipy import special, stats

from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.linked import Linked
from foretell.distributions.regression.links import IDENTITY, LOG, LOGIT, onto
from tests.contract import check_contract

Z = np.linspace(-9, 9, 3601)
WEIGHTS = special.softmax(-(Z**2) / 2)
every_link = pytest.mark.parametrize("link", [IDENTITY, LOG, LOGIT, onto(2, 5), onto(2, np.inf)])


@pytest.mark.parametrize("skew", [-1.0, 0.0, 0.4])
def test_a_bell_has_the_moments_it_was_given(skew):
    bell = Bell.skewed(np.array(3.0), np.array(0.5), np.array(skew))
    standard = (bell.at(Z) - 3) / 0.5
    assert [WEIGHTS @ standard**power for power in (1, 2, 3)] == pytest.approx([0, 1, skew], abs=1e-4)
    np.testing.assert_allclose(bell.score(bell.at(Z)), Z, atol=1e-10)
    np.testing.assert_allclose(bell.slope(Z), (bell.at(Z + 1e-5) - bell.at(Z - 1e-5)) / 2e-5, rtol=1e-7)


@every_link
def test_a_link_inverts_and_knows_its_slope(link):
    eta = np.linspace(-6, 6, 13)
    np.testing.assert_allclose(link.eta(link.mean(eta)), eta, atol=1e-10)
    slope = (link.mean(eta + 1e-5) - link.mean(eta - 1e-5)) / 2e-5
    np.testing.assert_allclose(link.log_slope(eta), np.log(slope), atol=1e-6)


@every_link
@pytest.mark.parametrize("skew", [None, -0.5])
def test_moments_of_a_link_match_a_fine_grid(link, skew):
    bell = Bell.skewed(np.full(5, -1.0), np.array([0.02, 0.2, 0.9, 1.5, 2.0]), skew and np.full(5, skew))
    means = link.mean(bell.at(Z[:, None]))
    np.testing.assert_allclose(
        link.moments(bell), [WEIGHTS @ means, WEIGHTS @ (means - WEIGHTS @ means) ** 2], rtol=1e-3
    )


@every_link
def test_contract(link):
    eta = Bell(np.array([[0.0, 2.0], [0.5, 2.1]]), np.array([[0.2, 0.5], [0.4, 0.3]]))
    check_contract(Linked(np.array([[0.3], [0.7]]), eta, link=link), tolerance=1e-6)


def test_a_log_link_gives_a_lognormal_law():
    law, x = Linked(np.ones((1, 1)), Bell(np.ones((1, 1)), np.full((1, 1), 0.5)), link=LOG, scale=3.0)[0], [1, 8, 400]
    expected = stats.lognorm(0.5, scale=3 * np.e)
    np.testing.assert_allclose([law.sf(x), law.pdf(x)], [expected.sf(x), expected.pdf(x)], rtol=1e-10)
