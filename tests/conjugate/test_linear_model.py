import numpy as np
import pytest
from scipy import optimize, stats

import foretell as ft
from tests.contract import check_contract

PRIOR = ft.LinearModel(prior_sd=2, noise_sd=0.5)


def problem(rows, columns):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, columns))
    return X, X @ rng.normal(size=columns) + 0.5 * rng.normal(size=rows)


@pytest.mark.parametrize("size", [(30, 3), (4, 7), (9000, 2)])
def test_the_posterior_is_ridge_regression_and_the_mode(size):
    X, y = problem(*size)
    model = PRIOR.update(X[:2], y[:2]).update(X[2:], y[2:])
    cov = np.linalg.inv(X.T @ X / 0.25 + np.eye(size[1]) / 4)
    ridge = np.linalg.solve(X.T @ X + model.ridge_penalty * np.eye(size[1]), X.T @ y)
    mode = optimize.least_squares(lambda coef: np.r_[(y - X @ coef) / 0.5, coef / 2], np.zeros(size[1])).x
    np.testing.assert_allclose(model.coef, ridge, atol=1e-11)
    np.testing.assert_allclose(model.coef, mode, atol=1e-6)
    np.testing.assert_allclose(model.coef_cov, cov, atol=1e-11)
    np.testing.assert_allclose(model.predict(X[:3]).cov(), X[:3] @ cov @ X[:3].T + 0.25 * np.eye(3), atol=1e-11)
    assert model.predict(X[0]).mean() == pytest.approx(X[0] @ ridge, abs=1e-11)


def test_a_flat_prior_is_least_squares_once_the_rows_determine_it():
    X, y = problem(20, 3)
    flat = ft.LinearModel(np.inf, 1)
    np.testing.assert_allclose(flat.update(X, y).coef, np.linalg.lstsq(X, y)[0], atol=1e-12)
    for model in (flat, flat.update(X[:2], y[:2]), flat.update(X[:, [0, 1, 1]], y)):
        with pytest.raises(ft.InputError, match="improper"):
            model.predict(X)


def test_contract():
    X, y = problem(6, 3)
    check_contract(PRIOR.update(X, y).predict(X[:3]))
    check_contract(PRIOR.update(X, y).parameter())
    check_contract(PRIOR.predict(X[:3]).total(by=[1, 0, 1]))


@pytest.mark.parametrize(
    ("prior", "size"), [(PRIOR, (25, 3)), (ft.LinearModel(1e6, 0.5), (5, 8)), (ft.LinearModel(np.inf, 1), (9, 2))]
)
def test_loo_equals_refits_with_a_gross_outlier(prior, size):
    X, y = problem(*size)
    y[1] = 500
    refits = [prior.update(np.delete(X, i, 0), np.delete(y, i)).predict(X[i]).logpdf(y[i]) for i in range(len(y))]
    np.testing.assert_allclose(ft.loo(X, y, prior=prior).pointwise, refits, rtol=1e-8)
    assert ft.loo(y, X=X, prior=prior).elpd == pytest.approx(sum(refits))


def test_evidence_is_the_joint_normal_density():
    X, y = problem(12, 3)
    truth = stats.multivariate_normal(cov=4 * X @ X.T + 0.25 * np.eye(12)).logpdf(y)
    first, rest = (
        ft.log_evidence(X[:5], y[:5], prior=PRIOR),
        ft.log_evidence(X[5:], y[5:], prior=PRIOR.update(X[:5], y[:5])),
    )
    assert (ft.log_evidence(X, y, prior=PRIOR), first + rest) == pytest.approx((truth, truth), rel=1e-12)


def test_missing_values():
    with pytest.warns(ft.DataWarning, match="left out"):
        model = PRIOR.update([1, 2, np.nan], [2, 4, 6])
    assert model == PRIOR.update([1, 2], [2, 4])
    with pytest.warns(ft.DataWarning, match="NaN"):
        assert np.isnan(model.predict([np.nan, 3]).median()).tolist() == [True, False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PRIOR.coef, "no rows"),
        (lambda: PRIOR.update([[1, 2]], [1, 2]), "each of the 1 rows"),
        (lambda: PRIOR.update([[1, 2]], [1]).predict([[1, 2, 3]]), "3 columns, but the model has 2"),
        (lambda: PRIOR.update(np.ones((1, 5001)), [1]), "5,000 columns"),
        (lambda: ft.LinearModel([1, 2], 1), "single numbers"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ft.InputError, match=message):
        call()
