from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import foretell as ft
from foretell.scores.validation import Validation

Y = np.random.default_rng(3).normal(np.repeat([0, 3], [140, 60]))


def centred(mean, y=Y, **options):
    return Validation(y, stats.norm.logpdf(y, mean), None, **options)


def test_the_best_comes_first_with_paired_errors():
    table = ft.compare({"high": centred(3), "low": centred(0)})
    gap = stats.norm.logpdf(Y, 3) - stats.norm.logpdf(Y, 0)
    assert table.columns == ["model", "elpd", "difference", "difference_se", "weight"]
    assert table["model"].to_list() == ["low", "high"]
    np.testing.assert_allclose(table["difference"], [0, gap.sum()])
    np.testing.assert_allclose(table["difference_se"], [0, gap.std(ddof=1) * np.sqrt(200)])


def test_stacking_equals_a_search():
    grid = np.linspace(0, 1, 10_001)[:, None]
    best = grid[np.log(grid * stats.norm.pdf(Y, 0) + (1 - grid) * stats.norm.pdf(Y, 3)).sum(axis=1).argmax(), 0]
    table = ft.compare({"low": centred(0), "high": centred(3), "absurd": centred(60)})
    np.testing.assert_allclose(table["weight"], [best, 1 - best, 0], atol=1e-4)


def test_twins_share_their_weight():
    np.testing.assert_allclose(ft.compare({"a": centred(0), "b": centred(0)})["weight"], 0.5)


def test_the_table_comes_in_the_models_library():
    model = SimpleNamespace(loo=lambda: centred(0), frames=pd.DataFrame)
    assert isinstance(ft.compare({"only": model}), pd.DataFrame)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (centred(0, Y[1:]), "different rows"),
        (centred(0, np.r_[np.nan, Y[1:]]), "different rows"),
        (centred(0, Y[::-1]), "different outcomes"),
        (centred(0, weights=np.full(200, 2.0)), "freq_weights"),
        (centred(0, groups=np.arange(200) // 10), "different groups"),
        (3, "give a fitted model"),
    ],
)
def test_unlike_models_are_refused(other, message):
    with pytest.raises(ft.InputError, match=message):
        ft.compare({"a": centred(0), "b": other})


@pytest.mark.parametrize("models", [{}, [centred(0)]])
def test_models_need_names(models):
    with pytest.raises(ft.InputError, match="dict of named models"):
        ft.compare(models)
