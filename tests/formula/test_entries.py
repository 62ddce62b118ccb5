import numpy as np
import polars as pl
import pytest

import foretell as ft
from foretell.formula import matrix
from foretell.formula.design import learn_design
from foretell.formula.entries import Entries
from foretell.tables.source import open_table
from tests.models.cases import fit, gap, table


def shops(family, rows=700):
    rng = np.random.default_rng(1)
    return table(family, rows, spread=0.5).with_columns(
        shop=rng.integers(20, size=rows).astype(str), w=rng.normal(size=rows)
    )


@pytest.mark.parametrize(
    "right", ["shop + x", "0 + shop", "x + shop * w + g", "shop:h", "poly(x, 2):shop + w + C(day)"]
)
def test_products_equal_those_of_the_dense_matrix(right, monkeypatch):
    def entries():
        source = open_table(shops("gaussian", 300))
        return learn_design(f"y ~ {right}", source).block(source.collect()).entries

    sparse = entries()
    monkeypatch.setattr(matrix, "_MANY_CATEGORIES", 10**6)
    x, rng = entries().whole, np.random.default_rng(0)
    assert sparse.stored < x.shape[1] / 2
    vectors, weights = rng.normal(size=(3, x.shape[1])), rng.normal(size=(3, len(x)))
    matrices = vectors[:, :, None] * vectors[:, None, :] + np.eye(x.shape[1])
    np.testing.assert_array_equal(sparse.dense(), x)
    np.testing.assert_array_equal(sparse.take(np.array([5, 2])).dense(), x[[5, 2]])
    np.testing.assert_array_equal(sparse.ranges(), [x.min(axis=0), x.max(axis=0)])
    np.testing.assert_allclose(sparse.times(vectors), vectors @ x.T, atol=1e-10)
    np.testing.assert_allclose(sparse.added(weights), weights @ x, atol=1e-10)
    np.testing.assert_allclose(sparse.gram(weights), np.einsum("np,kn,nq->kpq", x, weights, x), atol=1e-10)
    np.testing.assert_allclose(sparse.quadratic(matrices), np.einsum("np,kpq,nq->kn", x, matrices, x), atol=1e-10)


@pytest.mark.parametrize(("rows", "width"), [(130, 128), (9000, 150), (5, 200)])
def test_a_wide_quadratic_form_is_the_length_of_each_transformed_row(rows, width):
    rng = np.random.default_rng(0)
    x, roots = rng.normal(size=(rows, width)), rng.normal(size=(2, width, width))
    np.testing.assert_allclose(Entries.of(x).quadratic(roots @ roots.mT), ((x @ roots) ** 2).sum(axis=2), rtol=1e-12)


@pytest.mark.parametrize(
    ("family", "formula", "priors"),
    [
        ("gaussian", "y ~ shop + x", None),
        ("poisson", "y ~ shop * x", None),
        ("gamma", "y ~ x + shop", {"x": 0.5}),
        ("gaussian", "y ~ shop + x + (1 + x | g) + (1 | h)", None),
        ("poisson", "y ~ x + shop + (1 | g)", None),
    ],
)
@pytest.mark.parametrize("is_coupling_sparse", [False, True])
@pytest.mark.slow
def test_slots_change_no_answer(family, formula, priors, is_coupling_sparse, monkeypatch):
    def answers():
        model = fit(family, formula, data, priors=priors)
        with pytest.warns(ft.DataWarning):
            law = model.predict(pl.concat([data[:6], data[:1].with_columns(shop=None)], how="vertical_relaxed"))
        return law, model.loo().elpd, model.log_likelihood(1000, rng=0)[1].mean(), model.summary()["sd"].to_numpy()

    data = shops(family)
    if is_coupling_sparse:
        monkeypatch.setattr("foretell.inference.normal.assembly._WHOLE_COUPLING", 0)
    law, *figures = answers()
    monkeypatch.setattr(matrix, "_MANY_CATEGORIES", 10**6)
    expected, *expected_figures = answers()
    assert np.isnan(law.mean()[6])
    assert max(gap(law[:6], expected[:6]), gap(law[:6].total(by=[0] * 6), expected[:6].total(by=[0] * 6))) < 1e-4
    for found, wanted in zip(figures, expected_figures, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-3)
