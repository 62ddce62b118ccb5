"""Lazy sources give what the same rows give in memory."""

import copy
import io
import os
import pickle
import sys

import duckdb
import numpy as np
import polars as pl
import pytest

import foretell as ft
from foretell.errors import InputError
from foretell.formula import quantiles
from foretell.formula.design import learn_design
from foretell.formula.totals import group_totals
from foretell.tables import files, lazy, progress
from foretell.tables.source import open_table, write_table

FORMULA = "y ~ bs(x, df=5) + g * poly(z, 2) + scale(log(x)) + (1 + z | shop)"


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(lazy, "BATCH_CELLS", 600)
    monkeypatch.setattr(files, "LARGE_BYTES", 1000)
    monkeypatch.setattr(quantiles, "MAX_BINS", 64)


@pytest.fixture(scope="module")
def frame():
    rng, n = np.random.default_rng(0), 500
    return pl.DataFrame(
        {
            "y": rng.poisson(3, n),
            "x": rng.lognormal(size=n),
            "z": np.where(np.arange(n) < 300, np.nan, rng.normal(size=n)),  # the first batches have no usable row
            "g": [*rng.choice(["b", "c"], n - 1), "a"],  # the baseline first appears in the last row
            "shop": rng.integers(20, size=n),
            "w": [*rng.integers(3, size=n - 1), 1],
        }
    )


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def on_dask(frame):
    import dask.dataframe as dd

    rows = frame.to_pandas()
    return dd.from_map(lambda run: rows.iloc[run], [slice(0), slice(200), slice(0), slice(200, 499), slice(499, None)])


@pytest.fixture(params=["LazyFrame", "parquet", "csv", "DuckDB", "Dask"])
def source(request, frame, tmp_path):
    match request.param:
        case "LazyFrame":
            return open_table(frame.lazy())
        case "DuckDB":
            return open_table(duckdb.from_arrow(frame.to_arrow()))
        case "Dask":
            request.getfixturevalue("client")
            return open_table(on_dask(frame))
        case suffix:
            for number, part in enumerate(frame.iter_slices(250 if suffix == "parquet" else 500)):
                write_table(part, tmp_path / f"{number}.{suffix}")
            return open_table(tmp_path / f"*.{suffix}")


def test_batches_give_the_design_and_the_blocks_of_memory(source, frame):
    expected, design = (learn_design(FORMULA, data, freq_weights="w") for data in (frame, source))
    whole = expected.block(open_table(frame).collect())
    blocks = list(source.map(design.block, design.columns))
    assert (source.lazy, source.height, design.names) == (True, 500, expected.names)
    assert len(blocks) > 2
    assert sum(block.dropped for block in blocks) == whole.dropped
    x = np.vstack([block.x for block in blocks]) @ np.linalg.inv(design.to_raw)
    np.testing.assert_allclose(x, whole.x @ np.linalg.inv(expected.to_raw), atol=1e-11)
    np.testing.assert_array_equal(np.concatenate([block.codes[0] for block in blocks]), whole.codes[0])
    np.testing.assert_allclose(design.factors[0].sds, expected.factors[0].sds)


def test_batches_give_the_totals_of_memory(source, frame):
    design, totals = group_totals("y ~ 1", source, by="g", exposure="x")
    expected = frame.group_by("g").agg(pl.len(), pl.sum("y", "x")).sort("g")
    assert design.by_levels.tolist() == ["a", "b", "c"]
    np.testing.assert_allclose([totals.rows, totals.outcome, totals.size], expected.drop("g").to_numpy().T)


def test_lazy_in_lazy_out(source, frame):
    result = source.with_columns(lambda table: {"y": table.numbers("x") + 1}, ["y"])
    result = result.collect() if isinstance(result, pl.LazyFrame) else pl.from_pandas(result.compute())
    assert result.fill_nan(None).equals(frame.with_columns(y_2=pl.col("x") + 1).fill_nan(None))


def test_a_lazy_result_can_be_queried(frame):
    result = open_table(frame.lazy()).with_columns(lambda table: {"next": table.numbers("y") + 1}, ["next"])
    expected = frame.with_columns(next=pl.col("y") + 1.0).lazy()
    for query in (lambda q: q.filter(pl.col("next") > 4).select("g").head(7), lambda q: q.head(150).filter(g="b")):
        assert query(result).collect().equals(query(expected).collect())


def test_a_bad_cell_in_a_late_batch_is_named(frame):
    text = frame.with_columns(pl.col("x").cast(pl.String))
    text[450, "x"] = "oops"
    with pytest.raises(InputError, match="'oops' in row 451"):
        learn_design("y ~ x + g", text.lazy())


def test_an_empty_or_failing_query():
    with pytest.raises(InputError, match="no rows"):
        learn_design("y ~ 1", pl.LazyFrame(schema={"y": pl.Float64}))
    with pytest.raises(InputError, match="cannot read the lazy table"):
        learn_design("y ~ 1", pl.LazyFrame({"y": ["a"]}).cast(pl.Float64))


def test_partitions_are_reduced_on_the_workers(client, frame):
    workers = set(open_table(on_dask(frame)).map(lambda _: os.getpid(), ["x"]))
    assert workers <= set(client.run(os.getpid).values())


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_shows_only_on_a_terminal(monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "_PATIENCE", -1)
    monkeypatch.setenv("TERM", "xterm")
    assert list(progress.with_progress(["ab", "c", "de"], "[big].csv")) == ["ab", "c", "de"]
    assert ("Reading [big].csv: 5 rows" in stream.getvalue()) == is_terminal


def test_spellings_are_compared_across_batches(tmp_path):
    (path := tmp_path / "big.csv").write_text(
        "y,ok,side\n" + "1,Yes,North\n2,No,South\n" * 15_000 + "3,yes,north\n" * 900
    )
    assert learn_design("y ~ 0 + ok", path).names == ("ok[No]", "ok[Yes]")
    with pytest.raises(InputError, match=r"'north' in row 30001 of big.csv beside 'North'"):
        learn_design("y ~ side", path)


def test_a_worker_may_stop_during_a_pass(client, frame, tmp_path):
    def count_or_stop(table):
        if len(table) == 1 and not (tmp_path / "stopped").exists():
            (tmp_path / "stopped").touch()
            os._exit(1)
        return len(table)

    assert list(open_table(on_dask(frame)).map(count_or_stop, ["x"])) == [0, 200, 0, 299, 1]
    assert (tmp_path / "stopped").exists()


def test_a_streamed_fit_on_a_cluster_survives_a_stopped_worker(client, tmp_path):
    import dask.dataframe as dd
    import pandas as pd

    rng, n = np.random.default_rng(1), 110_000
    rows = pd.DataFrame(rng.normal(size=(n, 9)), columns=list("abcdefhij"))
    rows["g"] = [*rng.choice(["old", "older"], n - 500), *["new"] * 500]
    rows["y"] = rng.poisson(np.exp(0.5 + 0.2 * rows["a"] + 0.3 * (rows["g"] == "new")))
    rows.to_parquet(path := tmp_path / "rows.parquet")
    reads = tmp_path / "reads"

    def partition(run):
        if run.start == 50_000:
            with reads.open("a") as log:
                log.write(".")
            if reads.read_text() == "...":  # the third pass over the data
                os._exit(1)
        return pd.read_parquet(path).iloc[run]

    runs = [slice(50_000), slice(0), slice(50_000, 100_000), slice(100_000, None)]
    table = dd.from_map(partition, runs, meta=rows.head(0))
    model, expected = (ft.fit("y ~ .", data, family="poisson") for data in (table, rows))
    assert len(reads.read_text()) > 4
    new, counts = rows.iloc[::100], np.arange(6)[:, None]
    np.testing.assert_allclose(model.predict(new).cdf(counts), expected.predict(new).cdf(counts), atol=1e-6, rtol=0)

    before = reads.read_text()
    predicted = model.predict_frame(table, above=2)
    assert isinstance(predicted, dd.DataFrame)
    assert reads.read_text() == before
    np.testing.assert_allclose(predicted.compute()["y_above"][::100], expected.predict(new).sf(2), atol=1e-6, rtol=0)


def test_added_columns_come_in_short_batches(monkeypatch):
    monkeypatch.setattr(lazy, "BATCH_CELLS", 10**7)
    source = open_table(pl.LazyFrame({"x": np.arange(200_000)}))
    assert source.with_columns(lambda table: {"rows": len(table)}, ["rows"]).collect()["rows"].max() <= 65_536
    assert list(source.map(len, ["x"])) == [200_000]


@pytest.mark.parametrize("kind", ["polars", "pandas", "arrow", "dict", "lazy", "small csv", "large csv"])
def test_a_model_can_be_sent_to_another_process(frame, tmp_path, monkeypatch, kind):
    frame.write_csv(path := tmp_path / "rows.csv")
    monkeypatch.setattr(files, "LARGE_BYTES", 1000 if kind == "large csv" else 10**6)
    makers = {"polars": frame.clone, "pandas": frame.to_pandas, "arrow": frame.to_arrow, "dict": frame.to_dict}
    data = (makers | {"lazy": frame.lazy}).get(kind, lambda: path)()
    model = ft.fit("y ~ x + g", data, family="poisson").update(frame.head(20))
    elpd = model.loo().elpd
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        np.testing.assert_array_equal(twin.predict(frame).sf(3), model.predict(frame).sf(3))
        assert twin.loo().elpd == elpd
