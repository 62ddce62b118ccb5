"""The same rows give the same fit wherever they live, and however they are cut into batches."""

import numpy as np
import polars as pl
import pytest

import foretell as ft
from tests.models.cases import NEW, fit, gap, table


def sources(data, folder):
    """The rows as uneven Parquet files (one of them empty), a LazyFrame, a DuckDB relation and a Dask frame."""
    duckdb, dask = pytest.importorskip("duckdb"), pytest.importorskip("dask.dataframe")
    cuts = [0, len(data) // 7, len(data) // 7, len(data) - 9, len(data)]
    for part in range(4):
        data[cuts[part] : cuts[part + 1]].write_parquet(folder / f"{part}.parquet", row_group_size=len(data) // 5)
    files = str(folder / "*.parquet")
    return {
        "parquet": files,
        "lazy": pl.scan_parquet(files),
        "duckdb": duckdb.connect().read_parquet(files),
        "dask": dask.read_parquet(files, split_row_groups=False),
    }


def with_a_late_category(family, rows, last=9):
    is_late = pl.col("day") >= rows - last
    return table(family, rows).with_columns(site=pl.when(is_late).then(pl.lit("a")).otherwise("site"))


def gaps_between_sources(family, formula, data, folder, **options):
    new = pl.concat([data[:3], data[-2:]])
    expected = fit(family, formula, data, **options).predict(new)
    found = sources(data, folder)
    return {name: gap(expected, fit(family, formula, rows, **options).predict(new)) for name, rows in found.items()}


@pytest.mark.parametrize(
    ("family", "formula", "by"),
    [
        ("gaussian", "y ~ bs(x, df=4) + site", None),
        ("negative_binomial", "y ~ x + site", None),
        ("binomial", "y ~ 1", "site"),
        ("gaussian", "y ~ x", "site"),
        ("poisson", "y ~ x + site + (1 | g)", None),
    ],
)
def test_few_rows(family, formula, by, tmp_path):
    gaps = gaps_between_sources(family, formula, with_a_late_category(family, 200), tmp_path, by=by)
    assert max(gaps.values()) < 1e-6, gaps


@pytest.mark.parametrize(("family", "by"), [("gaussian", None), ("poisson", None), ("gamma", None), ("poisson", "h")])
@pytest.mark.slow
def test_rows_too_many_to_hold(family, by, tmp_path):
    # 60,000 rows of 18 columns are past the million entries from which the rows are streamed.
    data = with_a_late_category(family, 60_000, last=600 if by else 9)
    gaps = gaps_between_sources(family, "y ~ x * g + site", data, tmp_path, by=by)
    assert max(gaps.values()) < 1e-6, gaps


@pytest.mark.parametrize("family", ["gaussian", "poisson", "negative_binomial", "student_t"])
@pytest.mark.slow
def test_streamed_rows_agree_with_the_same_rows_held_as_weights(family):
    data = table(family, 600).with_columns(w=110)
    repeated = data[np.repeat(np.arange(600), 110)]
    held, streamed = fit(family, "y ~ x * g", data, freq_weights="w"), fit(family, "y ~ x * g", repeated)
    assert gap(held.predict(data[:8]), streamed.predict(data[:8])) < 1e-4
    assert gap(held.parameter("x"), streamed.parameter("x")) < 0.01
    assert streamed.loo().elpd == pytest.approx(held.loo().elpd, abs=0.5)


def test_streamed_rows_with_missing_values_are_counted_once():
    data = table("poisson", 70_000).with_columns(x=pl.when(pl.col("day") % 100 > 0).then("x"))
    with pytest.warns(ft.DataWarning, match="700") as caught:
        model = fit("poisson", "y ~ x * g", data.lazy())
    assert (len(caught), model.rows) == (1, 69_300)


def test_a_bad_count_in_a_late_batch_is_placed():
    data = table("poisson", 70_000).with_columns(y=pl.when(pl.col("day") == 69_000).then(-4).otherwise("y"))
    with pytest.raises(ft.InputError, match=r"-4 in row 69,?00[01]"):
        fit("poisson", "y ~ x * g", data.lazy())


def test_tables_come_back_in_the_library_they_came_in():
    data = table("gaussian")
    for convert in (pl.DataFrame.to_pandas, pl.DataFrame.to_arrow, pl.DataFrame.clone):
        model = fit("gaussian", "y ~ x + (1 | g)", convert(data))
        found = model.summary(), model.group_effects(), model.predict(convert(NEW)).to_frame()
        assert {type(each) for each in (*found, model.predict_frame(convert(NEW)))} == {type(convert(data))}
