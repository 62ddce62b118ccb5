import datetime as dt
import zipfile

import numpy as np
import polars as pl
import pytest

from foretell.errors import InputError
from foretell.tables import lazy, worksheet
from foretell.tables.delimited import scan_delimited
from foretell.tables.reading import Conventions
from foretell.tables.source import open_table, refuse_overwrite, write_table

SUFFIXES = ["csv", "tsv", "parquet", "xlsx"]
FRAME = pl.DataFrame(
    {
        "id": ["007", "012"],
        "note": ['a, "b"\nc', "é"],
        "day": [dt.date(2024, 1, 5), None],
        "x": [np.nan, -1 / 3],
        "big": [12345678901234567, 2],
    }
)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("frame", [FRAME, FRAME.lazy(), FRAME.to_pandas(), FRAME.to_arrow()])
def test_what_is_written_reads_back(tmp_path, suffix, frame):
    write_table(frame, tmp_path / f"out.{suffix}")
    table = open_table(tmp_path / f"out.{suffix}").collect()
    assert [table.values(name).tolist() for name in ("id", "note")] == [FRAME["id"].to_list(), FRAME["note"].to_list()]
    assert str(table.values("big")[0]) == "12345678901234567"
    np.testing.assert_allclose([table.numbers("x"), table.numbers("day")], [FRAME["x"], [19727, np.nan]], rtol=1e-15)


def test_identifiers_come_out_as_they_went_in(tmp_path, capsys):
    (tmp_path / "in.csv").write_text(
        "id;part;phone;release;x\n007;12E3;+4930123456;1.1;1,5\n12;7;+4930123457;1.10;-2\n"
    )
    write_table(open_table(tmp_path / "in.csv").with_columns(lambda table: {"y": table.numbers("x")}, ["y"]), "-")
    assert capsys.readouterr().out.splitlines()[1:] == [
        "007,12E3,+4930123456,1.1,1.5,1.5",
        "12,7,+4930123457,1.10,-2.0,-2.0",
    ]


def test_formulas_stay_text(tmp_path, capsys):
    frame = pl.DataFrame({"=name": ["=1+1", "+A1", "-2+3", "@SUM(A1)", "-2.5", "a=b"]})
    write_table(frame, "-")
    assert capsys.readouterr().out.split() == ["'=name", "'=1+1", "'+A1", "'-2+3", "'@SUM(A1)", "-2.5", "a=b"]
    write_table(frame, tmp_path / "out.xlsx")
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert open_table(tmp_path / "out.xlsx").collect().values("=name").tolist() == frame["=name"].to_list()


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("failure", [KeyboardInterrupt, InputError])
def test_a_stopped_stream_leaves_the_old_file_and_no_other(tmp_path, monkeypatch, suffix, failure):
    def fail_late(table):
        if table.numbers("x")[0] > 50:
            raise failure("stop")
        return {"y": 1}

    monkeypatch.setattr(lazy, "BATCH_CELLS", 10)
    (path := tmp_path / f"out.{suffix}").write_text("old")
    with pytest.raises(failure, match=r"^stop$"):
        write_table(open_table(pl.LazyFrame({"x": range(100)})).with_columns(fail_late, ["y"]), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_rows_still_give_a_header(tmp_path, suffix):
    write_table(FRAME.clear().lazy(), tmp_path / f"out.{suffix}")
    assert open_table(tmp_path / f"out.{suffix}").columns == tuple(FRAME.columns)


@pytest.mark.parametrize(
    ("name", "message"), [("a.json", "end the name"), ("no/a.csv", "No such"), ("a.xlsx", "at most")]
)
def test_outputs_that_cannot_be_written(tmp_path, monkeypatch, name, message):
    monkeypatch.setattr(worksheet, "_SHEET_ROWS", 2)
    with pytest.raises(InputError, match=message):
        write_table(FRAME, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_an_output_never_overwrites_an_input(tmp_path):
    (data := tmp_path / "data.csv").write_text("x\n1\n")
    (link := tmp_path / "link.txt").symlink_to(data)
    refuse_overwrite(tmp_path / "new.csv", [data, "-", None])
    for output, pattern in [(data, data), (link, data), (data, tmp_path / "*.csv")]:
        with pytest.raises(InputError, match="would overwrite"):
            refuse_overwrite(output, [pattern])


def test_a_long_identifier_in_a_late_batch_keeps_its_digits(tmp_path, monkeypatch):
    monkeypatch.setattr("foretell.tables.lazy._SAMPLE_CELLS", 10)
    monkeypatch.setattr("foretell.tables.lazy.BATCH_CELLS", 40)
    accounts = [*map(str, range(99)), "12345678901234567891"]
    (path := tmp_path / "large.csv").write_text("x,account\n" + "".join(f"1,{account}\n" for account in accounts))
    source = scan_delimited(path, Conventions(from_file=True))
    assert (
        source.with_columns(lambda table: {"y": np.zeros(len(table))}, ["y"]).collect()["account"].to_list() == accounts
    )
