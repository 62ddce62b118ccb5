"""Tables in memory, from every library."""

import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from foretell.errors import InputError
from foretell.formula.design import learn_design
from foretell.storage.archive import read_archive, write_archive
from foretell.tables.source import concat_sources, open_table
from foretell.tables.table import Table

COLUMNS = {
    "x": [1.5, None, 3.0],
    "n": [1, 2, None],
    "g": ["b", None, "a"],
    "ok": [True, None, False],
    "day": [dt.date(1970, 1, 3), None, dt.date(1970, 1, 1)],
}
MAKERS = {
    "dict": dict,
    "records": lambda columns: pl.DataFrame(columns).to_dicts(),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "pandas": pd.DataFrame,
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas on arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "dict of series": lambda columns: dict(pd.DataFrame(columns).items()) | {"g": pl.Series(columns["g"])},
}


def assert_has_the_columns(table):
    for name, expected in {
        "x": [1.5, np.nan, 3],
        "n": [1, 2, np.nan],
        "ok": [1, np.nan, 0],
        "day": [2, np.nan, 0],
    }.items():
        assert table.is_numeric(name)
        np.testing.assert_array_equal(table.numbers(name), expected)
    assert not table.is_numeric("g")
    assert (table.values("g").tolist(), table.labels("g").codes.tolist()) == (["b", None, "a"], [1, -1, 0])


@pytest.mark.parametrize("library", MAKERS)
def test_every_library_gives_the_same_columns(library):
    assert_has_the_columns(open_table(MAKERS[library](COLUMNS)).collect())


@pytest.mark.parametrize(
    ("make", "kind"), [(dict, pl.DataFrame), (pl.DataFrame, pl.DataFrame), (pd.DataFrame,) * 2, (pa.table, pa.Table)]
)
def test_tables_come_back_in_their_library_and_lose_no_column(make, kind):
    source = open_table(make({"x": [1.0, 2.0], "id": ["007", "1.0"]}))
    result = source.with_columns(lambda table: {"x": 2 * table.numbers("x")}, ["x"])
    assert isinstance(result, kind)
    assert isinstance(source.frames({"label": np.array(["a"], dtype=object)}), kind)
    assert pl.DataFrame(result).to_dict(as_series=False) == {"x": [1, 2], "id": ["007", "1.0"], "x_2": [2, 4]}


def test_a_pandas_index_is_kept():
    frame = pd.DataFrame({"x": [1.0, 2.0]}, index=["b", "b"])
    result = open_table(frame).with_columns(lambda table: {"y": table.numbers("x")}, ["y"])
    assert (result.index.tolist(), result.y.tolist(), list(frame)) == (["b", "b"], [1, 2], ["x"])


def test_later_edits_do_not_reach_a_source():
    columns, pandas, polars = {"x": np.ones(2)}, pd.DataFrame({"x": np.ones(2)}), pl.DataFrame({"x": np.ones(2)})
    sources = list(map(open_table, (columns, pandas, polars)))
    columns["x"][0] = pandas.loc[0, "x"] = polars[0, "x"] = 9
    assert [source.collect().numbers("x")[0] for source in sources] == [1, 1, 1]


def test_polars_numbers_are_not_copied():
    frame = pl.DataFrame({"x": np.arange(10.0)})
    assert np.shares_memory(open_table(frame).collect().numbers("x"), frame["x"].to_numpy())


def test_pandas_and_workbooks_need_no_pyarrow_and_files_no_pandas(tmp_path):
    script = f"""
import sys
sys.modules["pyarrow"] = None
from foretell.formula.design import learn_design
from foretell.tables.source import write_table
for path in [{str(tmp_path / "a.csv")!r}, {str(tmp_path / "a.xlsx")!r}]:
    write_table({{"y": [1, 2, 4], "g": ["a", "b", "b"]}}, path)
    learn_design("y ~ g", path)
assert not {{"pandas", "scipy", "numba"}} & set(sys.modules)
import pandas as pd
print(learn_design("y ~ g + k", pd.DataFrame({{"y": [1, 2], "g": ["a", "b"], "k": pd.Categorical([10, 9])}})).names)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "('Intercept', 'g[T.b]', 'k[T.10]')\n", result.stderr


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([Decimal("1.5"), 2], [1.5, 2]),
        (["1.5", 2, None], [1.5, 2, np.nan]),
        (["12", "n/a"], [12, np.nan]),
        (np.ma.array([1, 2], mask=[False, True]), [1, np.nan]),
        (np.array([1, 2], "M8[D]").astype("M8[s]"), [1, 2]),
        (np.array([12, 36], "m8[h]"), [0.5, 1.5]),
        (pd.date_range("1970-01-02 01:00", periods=2, tz="Etc/GMT-1"), [1, 2]),
        (pd.period_range("1970-01", periods=2, freq="M"), [0, 31]),
        (["1970-01-02", "1970-01-05"], [1, 4]),
        (range(2), [0, 1]),
    ],
)
def test_other_kinds_of_number(values, expected):
    table = open_table({"x": values}).collect()
    assert table.is_numeric("x")
    np.testing.assert_array_equal(table.numbers("x"), expected)


def test_single_values_and_single_rows():
    assert open_table({"x": [1, 2], "g": "a"}).collect().values("g").tolist() == ["a", "a"]
    assert open_table(pd.DataFrame({"x": [4], "g": ["a"]}).iloc[0]).collect().numbers("x") == [4]
    assert open_table({}).height == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"y": [1, 2, 3], "x": [1.5, "oops", 2]}, r"'x' has 'oops' in row 2.*C\(…\)"),
        ({"y": range(40), "x": list(map(str, range(40)))}, "numbers stored as text"),
        ({"y": [1, 2], "x": [1, np.inf]}, "inf in row 2"),
        ({"y": [1, 2], "x": [1]}, "'x' has 1 values but 'y' has 2"),
        ({"y": [1, 2], "x": np.eye(2)}, "shape"),
        ({"y": [1], "xx": [1]}, "no column 'x'; did you mean 'xx'"),
        ({"y": [1], "X": [1], "x ": [1]}, "could mean any"),
        (pl.DataFrame({"y": [1], "x": [[1, 2]]}), "'x' holds List"),
        (pd.DataFrame([[1, 2, 3]], columns=["y", "x", "x"]), "2 columns named 'x'"),
        (np.eye(2), "cannot use a value of type ndarray"),
    ],
)
def test_bad_tables(data, message):
    with pytest.raises(InputError, match=message):
        learn_design("y ~ x", data)


def test_taken_rows_keep_their_places():
    table = open_table({"x": [1, 2, np.inf]}).collect().take(np.array([2, 0]))
    with pytest.raises(InputError, match="row 3"):
        table.numbers("x")


def test_a_table_survives_saving(tmp_path):
    table = open_table(COLUMNS | {"code": pd.Categorical([3, 1, 3]), "none": [None] * 3}).collect()
    write_archive(tmp_path / "rows", "rows", table.to_state())
    loaded = Table.from_state(read_archive(tmp_path / "rows")[1])
    assert_has_the_columns(loaded)
    assert (loaded.is_numeric("code"), loaded.values("code").tolist()) == (False, [3, 1, 3])
    assert np.isnan(loaded.numbers("none")).all()


@pytest.mark.parametrize("second", [pl.DataFrame, pl.LazyFrame])
def test_sources_are_stacked_by_name_and_value(second):
    first = open_table({"x": [1], "g": [3.0], "day": [dt.date(1970, 1, 2)], "extra": [0]})
    stack = concat_sources([first, open_table(second({"G": ["a"], "x": [2.5], "day": [dt.datetime(1970, 1, 3, 12)]}))])
    table = stack.collect()
    assert (stack.columns, stack.height, table.values("g").tolist()) == (("x", "g", "day"), 2, ["3", "a"])
    assert (table.numbers("x").tolist(), table.numbers("day").tolist()) == ([1, 2.5], [1, 2.5])


@pytest.mark.parametrize(
    ("value", "days"),
    [
        (pd.Timestamp("1970-01-03"), 2),
        (pd.Timestamp("1970-01-03", tz="UTC"), 2),
        (pd.Timedelta(days=3), 3),
        (pd.NA, np.nan),
    ],
)
def test_a_single_pandas_value_stands_for_a_column(value, days):
    np.testing.assert_array_equal(open_table({"a": value, "b": [1, 2]}).collect().numbers("a"), [days, days])


@pytest.mark.parametrize(
    ("cell", "is_numeric"),
    [("s12", False), ("$$", False), ("EUROPE 1", False), ("€ 5", True), ("USD 5", True), ("March 3, 2024", True)],
)
@pytest.mark.parametrize("rows", [1, 50])
def test_one_row_of_text_is_judged_as_many_are(cell, is_numeric, rows):
    assert open_table({"x": [cell] * rows}).collect().is_numeric("x") == is_numeric


def test_a_single_masked_value_is_missing():
    table = open_table({"x": np.ma.masked, "z": np.ma.array(2.0)}).collect()
    np.testing.assert_array_equal([table.numbers("x"), table.numbers("z")], [[np.nan], [2]])
