"""Columns of a few numbers and bins, such as 0, 1, 2 and 3+."""

import numpy as np
import polars as pl
import pytest

import foretell as ft


@pytest.fixture(params=["frame", "file"])
def fit(request, tmp_path):
    def fitted(cells):
        y = np.unique(cells, return_inverse=True)[1] ** 2 + np.random.default_rng(0).normal(0, 0.1, len(cells))
        data = pl.DataFrame({"y": y, "x": cells})
        data.write_csv(tmp_path / "data.csv")
        return ft.fit("y ~ x", data if request.param == "frame" else tmp_path / "data.csv", family="gaussian"), y

    return fitted


@pytest.mark.parametrize("repeats", [10, 1000])
@pytest.mark.parametrize("levels", ["0 1 2 3+", "1 2 3 >3", "<1 1 2 3 4 ≥5", "0 1-2 3 4"])
def test_bins_are_categories(fit, tmp_path, levels, repeats):
    levels = levels.split()
    model, y = fit(levels * repeats)
    means = y.reshape(repeats, -1).mean(axis=0)
    np.testing.assert_allclose(model.predict({"x": levels}).mean(), means, atol=0.02)
    for level, mean in zip(levels, means, strict=True):
        (tmp_path / "new.csv").write_text(f"x\n{level}\n", encoding="utf-8")
        assert model.predict(tmp_path / "new.csv").mean()[0] == pytest.approx(mean, abs=0.02)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "3", "3o"] * 9,
        ["<0.5", *map(str, range(30))] * 3,
        ["0.7", "1.2", "<0.5", "2.4", "0.9", "3.1"],
        ["0", "1o", *["0", "1", "2", "3+"] * 2000],
    ],
)
def test_typos_and_censored_measurements_are_refused(fit, cells):
    with pytest.raises(ft.InputError, match="not a number"):
        fit(cells)
