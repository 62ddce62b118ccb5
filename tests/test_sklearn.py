import numpy as np
import pandas as pd
import polars as pl
import pytest

import foretell as ft

pytest.importorskip("sklearn")
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from foretell.sklearn import Classifier, Regressor


@parametrize_with_checks([Regressor(), Classifier()])
def test_the_estimator_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_a_frame_with_text_gives_the_formulas_answer(read):
    rows = read("examples/quine.csv")
    X = rows[["Eth", "Age"]]
    fitted, direct = (
        Regressor(family="poisson").fit(X, rows["Days"]),
        ft.fit("Days ~ Eth + Age", rows, family="poisson"),
    )
    np.testing.assert_allclose(fitted.predict_distribution(X).cdf(15), direct.predict(rows).cdf(15))


def test_terms_may_hold_groups():
    rows = pd.read_csv("examples/sleepstudy.csv")
    X, y = rows[["Days", "Subject"]], rows["Reaction"]
    folds = [(rows.index[rows.Days != 5], rows.index[rows.Days == 5])]
    pooled, grouped = (Regressor(terms, family="gaussian") for terms in ("Days", "Days + (1 | Subject)"))
    assert cross_val_score(grouped, X, y, cv=folds) > cross_val_score(pooled, X, y, cv=folds) + 0.3


def test_columns_may_be_called_y_and_weight():
    X = pd.DataFrame({"y": np.arange(8.0), "weight": [1.0, 0] * 4})
    fitted = Classifier().fit(X, list("aaababbb"), sample_weight=[1, 2] * 4)
    assert fitted.predict(X.iloc[[0, 7]]).tolist() == ["a", "b"]


def test_missing_text_is_refused():
    with pytest.raises(ft.InputError, match="'kind'"):
        Classifier().fit(pd.DataFrame({"kind": ["a", None, "b"]}), [0, 1, 1])
