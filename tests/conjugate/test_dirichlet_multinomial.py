import numpy as np
import pytest
from scipy import stats

import foretell as ft
from tests.contract import check_contract

ALPHA, COUNTS = np.array([0.5, 2, 1, 3]), np.array([4, 0, 7, 2])
PRIOR = ft.DirichletMultinomial(ALPHA)


def test_rows_are_the_categories_of_one_draw():
    votes, peer = PRIOR.update(COUNTS).predict(trials=20), stats.dirichlet_multinomial(ALPHA + COUNTS, 20)
    np.testing.assert_allclose(votes.cov(), peer.cov())
    assert (votes.rvs(50, rng=0).sum(axis=1) == 20).all()
    assert (votes.total().pmf(20), votes.total().interval(), votes.total().rvs(rng=0)) == (1, (20, 20), 20)
    check_contract(votes)
    check_contract(PRIOR.update(COUNTS).parameter())


def test_subsets_and_merged_categories():
    votes = PRIOR.predict(trials=20)
    assert votes[[3, 1]].total().pmf(12) == pytest.approx(stats.betabinom(20, 5, 1.5).pmf(12))
    blocs = votes.total(by=["left", "right", "left", "other"])
    np.testing.assert_allclose(blocs.cov(), stats.dirichlet_multinomial([1.5, 3, 2], 20).cov())
    np.testing.assert_allclose(blocs.plug_in([0.1, 0.2, 0.3, 0.4]).mean(), [8, 8, 4])
    check_contract(blocs[:2])
    with pytest.raises(ft.InputError, match="more than once"):
        votes[[0, 0]].total()


def test_a_batch():
    votes = PRIOR.update([COUNTS, COUNTS[::-1]]).predict(trials=[10, 30])
    np.testing.assert_array_equal(votes.total(by="model").median(), [10, 30])
    assert votes.total().interval() == (40, 40)
    check_contract(votes.total(by="category"))


def test_scores():
    peer = stats.dirichlet_multinomial(ALPHA, COUNTS.sum())
    assert ft.log_evidence(COUNTS, prior=PRIOR) == pytest.approx(peer.logpmf(COUNTS))
    refits = [COUNTS[c] * PRIOR.update(COUNTS - np.eye(4)[c]).predict()[c].logpmf(1) for c in (0, 2, 3)]
    assert ft.loo(COUNTS, prior=PRIOR).elpd == pytest.approx(sum(refits))


def test_priors_in_plain_terms():
    assert ft.DirichletMultinomial.from_mean([0.25, 0.75], 8) == ft.DirichletMultinomial([2, 6])
    assert ft.DirichletMultinomial.jeffreys(3).sample_size == 1.5
    assert (ft.DirichletMultinomial.low_information([0.5, 0.5]).predict(9).rvs(200, rng=0).sum(axis=1) == 9).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ft.DirichletMultinomial(1), "at least two"),
        (lambda: PRIOR.update([1, 2]), "each of the 4 categories"),
        (lambda: PRIOR.predict([1, 2]), "give one number"),
        (lambda: ft.DirichletMultinomial.from_mean([0.5, 0.6], 1), "add up to 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ft.InputError, match=message):
        call()
