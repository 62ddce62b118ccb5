"""Input that could be misread, and what is said about input that is refused."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import foretell as ft

FLAT, RATE = ft.BetaBinomial(1, 1), ft.GammaPoisson(3, 1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_of_a_frame(frame):
    assert FLAT.update(frame({"y": [1, 0, 1]})) == ft.BetaBinomial(3, 2)
    table = frame({"a": [1.0, 0, 1], "b": [0.0, 1, 1]})
    line = ft.LinearModel(np.inf, 1).update(table, [1, 5, 6]).update([[2, 0]], [2])
    np.testing.assert_allclose(line.predict(table).mean(), [1, 5, 6])
    for call in (line.predict, lambda X: line.update(X, [1, 2, 3])):
        with pytest.raises(ft.InputError, match="in that order"):
            call(table[["b", "a"]])
    assert len(ft.LinearModel(1, 1).predict(table[["a"]])) == 3


def test_masked_entries_are_missing():
    with pytest.warns(ft.DataWarning, match="1 of 3"):
        assert RATE.update(np.ma.array([2, -999, 4], mask=[0, 1, 0])) == ft.GammaPoisson(9, 3)


def test_padding_a_batch_is_no_cause_for_a_warning():
    assert RATE.update([[1, 2, 3], [4, np.nan, np.nan]]) == ft.GammaPoisson([9, 7], [4, 2])
    with pytest.warns(ft.DataWarning, match="1 of 4"):
        RATE.update([[1, np.nan, 3], [4, np.nan, np.nan]])


def test_a_row_picked_twice_is_one_observation():
    twice = RATE.predict(repeats=2)[[1, 0, 1]]
    draws = twice.rvs(50, rng=0)
    np.testing.assert_array_equal(draws[:, 0], draws[:, 2])
    np.testing.assert_allclose(twice.cov(), [[6, 3, 6], [3, 6, 3], [6, 3, 6]])
    np.testing.assert_allclose(twice.total(by=[0, 0, 1]).var(), [18, 6])
    with pytest.raises(ft.InputError, match="more than once"):
        twice.total()


def test_a_total_of_waits_that_overflow():
    assert ft.GammaExponential.low_information([1, 2]).predict().total().interval()[1] == np.inf


@pytest.mark.slow
def test_a_total_of_counts_out_of_a_billion():
    total, rng = ft.BetaBinomial([1, 0.5], [1, 2]).predict(1e9).total(), np.random.default_rng(0)
    x = np.array([0.05, 0.6, 1.3])
    shares = stats.beta.ppf((np.arange(20_000) + rng.random()) / 20_000, 0.5, 2)
    np.testing.assert_allclose(total.cdf(1e9 * x), np.clip(x - shares[:, None], 0, 1).mean(axis=0), atol=5e-5)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: FLAT.update(0.07 * 100, trials=100), "y is 7.000000000000001;"),
        (lambda: RATE.update(1e17), "at most 9,007,199,254,740,992"),
        (lambda: ft.NormalInverseGamma.jeffreys().update([1, 1, 1]).predict(), "all its values are equal"),
        (lambda: RATE.update(np.ones((2, 3)), exposure=[1, 10]), "as a column"),
        (lambda: ft.NormalInverseGamma(0, 1, 1, 1).parameter(), "has two parameters"),
        (lambda: RATE.update([[1, 2], [3]]), "rows differ in length"),
        (lambda: RATE.predict().expect(3), "a value of type int"),
        (lambda: RATE.predict(repeats=3).total(by=[1, np.nan, 1]), "the first at index 1"),
        (lambda: RATE.predict(repeats=3).total(by=["a", "b", np.nan]), "the first at index 2"),
        (lambda: RATE.predict(repeats=3).total(by=["a", None, "b"]), "the first at index 1"),
    ],
)
def test_messages(call, words):
    with pytest.raises(ft.InputError, match=words):
        call()


def test_a_row_that_is_not_there():
    with pytest.raises(IndexError, match="no row 3; there are 3"):
        RATE.predict(repeats=3)[3]
