from dataclasses import FrozenInstanceError, astuple

import numpy as np
import pytest
from scipy import integrate, stats

import foretell as ft
from tests.contract import check_contract

Y = np.array([3, 0, 4, 1, 7, 2, 2, 5, 1, 3, 4, 2])
CASES = {
    "beta-binomial": (ft.BetaBinomial(2, 3), {"y": Y, "trials": Y + Y[::-1] + 1}),
    "gamma-Poisson": (ft.GammaPoisson(2, 0.5), {"y": Y, "exposure": np.linspace(0.5, 3, 12)}),
    "gamma-exponential": (ft.GammaExponential(2, 3), {"y": Y + 0.5, "censored": Y == 4}),
    "normal": (ft.NormalNormal(1, 3, 2), {"y": Y - 0.3}),
    "normal-inverse-gamma": (ft.NormalInverseGamma(1, 0.5, 2, 3), {"y": Y - 0.3}),
}
each_model = pytest.mark.parametrize(("prior", "data"), CASES.values(), ids=CASES)


def part(data, index):
    return {name: values[index] for name, values in data.items()}


def score(model, row):
    y, censored = row.pop("y"), row.pop("censored", False)
    law = model.predict(**row)
    return law.logsf(y) if censored else (law.logpmf if law.discrete else law.logpdf)(y)


def as_batch(prior, data):
    return prior.update(**{name: values.reshape(2, 6) for name, values in data.items()})


@each_model
def test_contract(prior, data):
    posterior = prior.update(**data)
    check_contract(posterior.predict())
    check_contract(posterior.predict(repeats=3).total(by=[0, 1, 1]))
    check_contract(as_batch(prior, data).predict(repeats=2), tolerance=1e-6)
    for name in posterior._parameter_names:
        check_contract(posterior.parameter(name))


@each_model
def test_updates_in_any_order_or_batches_agree(prior, data):
    stepwise = prior.update(**part(data, slice(5, None))).update(**part(data, slice(4))).update(**part(data, 4))
    assert astuple(stepwise) == pytest.approx(astuple(prior.update(**data)), rel=1e-13)
    assert astuple(as_batch(prior, data)[1]) == pytest.approx(astuple(prior.update(**part(data, slice(6, None)))))
    assert astuple(prior.update_separately(**data)[4]) == pytest.approx(astuple(prior.update(**part(data, 4))))
    assert prior.update(**part(data, slice(0))) == prior


@each_model
@pytest.mark.parametrize("outlier", [0, 1e9])
def test_loo_equals_refits(prior, data, outlier):
    data = {name: values + outlier * (np.arange(12) == 3) * (name in {"y", "trials"}) for name, values in data.items()}
    refits = [score(prior.update(**part(data, np.arange(12) != i)), part(data, i)) for i in range(12)]
    found = ft.loo(prior=prior, **data)
    np.testing.assert_allclose(found.pointwise, refits, rtol=1e-10)
    assert found.pit.shape == (12,)


@each_model
def test_evidence_is_the_chain_of_predictions(prior, data):
    chain = [score(prior.update(**part(data, slice(i))), part(data, i)) for i in range(12)]
    assert ft.log_evidence(prior=prior, **data) == pytest.approx(sum(chain), rel=1e-12)
    halves = {name: values.reshape(2, 6) for name, values in data.items()}
    assert ft.log_evidence(prior=prior, **halves)[0] == pytest.approx(sum(chain[:6]), rel=1e-12)
    np.testing.assert_allclose(
        ft.loo(prior=prior, **halves).pointwise[6:], ft.loo(prior=prior, **part(halves, 1)).pointwise
    )


@each_model
def test_missing_observations_are_left_out_with_one_warning(prior, data):
    holed = data | {"y": np.where(np.arange(12) < 2, np.nan, data["y"])}
    with pytest.warns(ft.DataWarning, match="2 of 12 rows") as caught:
        assert astuple(prior.update(**holed)) == pytest.approx(astuple(prior.update(**part(data, slice(2, None)))))
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(ft.DataWarning):
        assert ft.loo(prior=prior, **holed).elpd == pytest.approx(
            ft.loo(prior=prior, **part(data, slice(2, None))).elpd
        )


@each_model
def test_totals_by_model_and_across_models(prior, data):
    batch = as_batch(prior, data)
    days = batch.predict(repeats=3)
    weeks = days.total(by="model")
    assert weeks.to_frame()["model"].to_list() == [0, 1]
    assert weeks[1].interval() == pytest.approx(batch[1].predict(repeats=3).total().interval())
    across = days.total(by=["mon", "tue", "wed"] * 2)
    draws = days.rvs(20_000, rng=0).reshape(-1, 2, 3).sum(axis=1)
    np.testing.assert_allclose(across.cov(), days.cov().reshape(2, 3, 2, 3).sum(axis=(0, 2)))
    np.testing.assert_allclose((draws <= across.ppf(0.8)).mean(axis=0), across.cdf(across.ppf(0.8)), atol=0.012)
    assert across.total().cdf(20) == pytest.approx(days.total().cdf(20))
    np.testing.assert_allclose(across.rvs(4000, rng=0).std(axis=0), across.std(), rtol=0.1)
    assert across.plug_in().var()[0] == pytest.approx(days.plug_in().var()[[0, 3]].sum())


def test_the_predictive_is_the_likelihood_averaged_over_the_posterior():
    def averaged(model, y):
        theta = model.parameter()
        return integrate.quad(lambda at: theta.pdf(at) * model.predict().plug_in(at).cdf(y), *theta.support())[0]

    for prior, data in list(CASES.values())[:4]:
        assert averaged(prior.update(**data), 0.9) == pytest.approx(prior.update(**data).predict().cdf(0.9))


def test_rows_pick_their_model_from_a_batch():
    batch = ft.BetaBinomial([2, 9], [8, 1])
    rows = batch.predict_rows([1, 0, 1], trials=[5, 10, 7])
    check_contract(rows)
    assert (rows.cov() > 0).tolist() == [[True, False, True], [False, True, False], [True, False, True]]
    assert rows[[0, 2]].total().pmf(9) == pytest.approx(stats.betabinom(12, 9, 1).pmf(9))
    for holed in (batch.predict_rows([1, 0], [np.nan, 3]), ft.GammaPoisson(2, 1).predict_rows([0, 0], [np.nan, 3])):
        answers = [
            holed.mean(),
            holed.cdf(1),
            holed.median(),
            holed.rvs(rng=0),
            holed.plug_in().sf(1),
            *holed.interval(),
        ]
        assert np.isnan(answers).tolist() == [[True, False]] * 7
        assert np.isnan(holed.total().cdf(3))


def test_totals_of_different_models_are_independent():
    regions = ft.GammaPoisson([2, 3, 4, 5], 1).predict().total(by=["north", "south", "north", "south"])
    np.testing.assert_allclose(regions.cov(), np.diag([12, 16]))
    assert ft.difference(regions[1], regions[0]).var() == pytest.approx(28, rel=1e-8)


def test_sizes_of_zero():
    for law in (ft.BetaBinomial(1, 2).predict(trials=0), ft.GammaPoisson(1, 2).predict(exposure=0)):
        assert (law.pmf(0), law.sf(0), law.var(), law.interval(), law.rvs(rng=0)) == (1, 0, 0, (0, 0), 0)


def test_a_large_mean_costs_no_digits():
    near, far = (ft.NormalInverseGamma.jeffreys().update(Y + shift) for shift in (0, 1e12))
    assert far.scale == pytest.approx(near.scale, rel=1e-12)


def test_jeffreys_gives_the_classical_intervals():
    classical = stats.t(11, Y.mean(), Y.std(ddof=1) * np.sqrt(1 + 1 / 12)).interval(0.95)
    assert ft.NormalInverseGamma.jeffreys().update(Y).predict().interval() == pytest.approx(classical)
    assert ft.NormalNormal.jeffreys(2).update(Y).parameter().std() == pytest.approx(2 / np.sqrt(12))
    assert ft.GammaPoisson.jeffreys().update(Y) == ft.GammaPoisson(34.5, 12)


@pytest.mark.parametrize(
    "prior",
    [
        ft.GammaPoisson.jeffreys(),
        ft.GammaExponential.jeffreys(),
        ft.NormalNormal.jeffreys(1),
        ft.NormalInverseGamma.jeffreys(),
    ],
)
def test_an_improper_prior_cannot_predict(prior):
    assert "improper" in repr(prior)
    for call in (prior.predict, lambda: ft.log_evidence([1, 2], prior=prior), lambda: ft.loo([1], prior=prior)):
        with pytest.raises(ft.InputError, match="improper"):
            call()
    assert np.isfinite(ft.loo(Y, prior=prior).elpd)


def test_models_are_frozen_and_own_their_arrays():
    shapes = np.array([1.0, 2.0])
    model = ft.GammaPoisson(shapes, 1)
    shapes[0] = 9
    assert model.shape[0] == 1
    with pytest.raises(FrozenInstanceError):
        model.rate = 2
    with pytest.raises(ValueError, match="read-only"):
        model.shape[0] = 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ft.BetaBinomial(1, 1).update([3, 33], trials=30), "y is 33 at index 1; that is more successes"),
        (lambda: ft.GammaPoisson(1, 1).update([[1, 2], [3, -2]]), r"y is -2 at index \(1, 1\); a count"),
        (lambda: ft.GammaPoisson(1, 1).update([1.5]), "y is 1.5 at index 0"),
        (lambda: ft.GammaPoisson(1, 1).update(["a"]), "y must be a number"),
        (lambda: ft.GammaPoisson(1, 1).update(2, exposure=0), "exposure of 0"),
        (lambda: ft.GammaPoisson(1, 1).update([1, 2, 3], exposure=[1, 2]), "shapes do not match"),
        (lambda: ft.GammaPoisson(1, 1).update(np.ones((2, 2, 2))), "at most two axes"),
        (lambda: ft.GammaPoisson(1, 1).predict(repeats=0), "repeats is 0"),
        (lambda: ft.GammaPoisson(1, 1).predict_rows([1]), "from 0 to 0"),
        (lambda: ft.GammaPoisson(1, 1).predict(repeats=2).total(by="shop"), "no column 'shop'"),
        (lambda: ft.GammaPoisson(1, 1).predict(repeats=2).total(by=[1]), "each of the 2 rows"),
        (lambda: ft.GammaPoisson([1, 2], 1).predict(exposure=[1, 2, 3]), "shapes do not match"),
        (lambda: ft.BetaBinomial(0, 1), "alpha is 0"),
        (lambda: ft.BetaBinomial(1, 1).predict(2.5), "trials is 2.5"),
        (lambda: ft.BetaBinomial(1, 1).predict().plug_in(1.5), "between 0 and 1"),
        (lambda: ft.NormalNormal(0, 1, 1).update([np.inf]), "y is inf"),
        (lambda: ft.NormalInverseGamma(0, 1, -0.2, 1), "shape is -0.2"),
        (lambda: ft.NormalInverseGamma(0, 1, 1, 1).parameter(), "'mean' or 'variance'"),
        (lambda: ft.GammaExponential(1, 1).update([1], censored=[2]), "True or False"),
        (lambda: ft.loo([1], exposure=2, prior=ft.BetaBinomial(1, 1)), "takes y, trials"),
        (lambda: ft.loo([], prior=ft.BetaBinomial(1, 1)), "no observations"),
        (lambda: ft.loo([1], prior="beta(1, 1)"), "give a conjugate model"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ft.InputError, match=message):
        call()
