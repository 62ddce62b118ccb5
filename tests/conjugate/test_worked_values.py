"""Textbook problems whose answers were worked out apart from this library."""

import numpy as np
import pytest

import foretell as ft

STAYS = [1, 2, 1, 1, 4, 1, 2, 2, 0, 3, 6, 2, 1, 3]


def exactly(value):
    return pytest.approx(value, rel=1e-12, abs=1e-12)


def test_late_coursework():
    posterior = ft.BetaBinomial(1, 1).update(3, trials=30)
    late = posterior.predict(trials=30)
    assert posterior == ft.BetaBinomial(4, 28)
    assert (late.mean(), late.var()) == exactly((3.75, 6.16477272727273))
    assert late.variance_parts() == exactly((2.98295454545455, 3.18181818181818))
    assert (late.cdf(8), late.plug_in().cdf(8)) == exactly((0.954042020324168, 0.990964313984013))
    assert late.interval(0.95) == (0, 9)


def test_future_trials_are_dependent_until_theta_is_known():
    two = ft.BetaBinomial(1, 1).update([1] * 8 + [0] * 2).predict(repeats=2)
    assert two[0].pmf(1) == exactly(3 / 4)
    assert two.cov()[0, 1] / two[0].var() == exactly(1 / 13)
    assert np.corrcoef(two.rvs(40_000, rng=0).T)[0, 1] == pytest.approx(1 / 13, abs=0.02)
    assert np.corrcoef(two.plug_in().rvs(40_000, rng=0).T)[0, 1] == pytest.approx(0, abs=0.02)


def test_hospital_stays():
    prior = ft.GammaPoisson(0.001, 0.001)
    posterior = prior.update(STAYS)
    stay = posterior.predict()
    assert (posterior.shape, posterior.rate) == exactly((29.001, 14.001))
    assert (stay.mean(), stay.var()) == exactly((2.07135204628241, 2.21929519650614))
    assert (stay.pmf(0), stay.sf(5)) == exactly((0.135237312214822, 0.0234636737303881))
    assert ft.loo(STAYS, prior=prior).elpd == exactly(-25.1156993168502)
    assert posterior.predict(repeats=7).total().cdf(20) == exactly(0.895246935376426)
