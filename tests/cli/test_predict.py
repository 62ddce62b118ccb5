import io
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import foretell as ft

CARS = ("predict", "dist ~ speed", "cars.csv", "--family", "gaussian")
NEW = ("--new", "cars_new.csv")
SLEEP = ("predict", "Reaction ~ Days + (1 | Subject)", "sleepstudy.csv", "--family", "gaussian")


@pytest.fixture
def cars():
    return ft.fit("dist ~ speed", "cars.csv", family="gaussian")


def test_the_new_rows_come_back_with_their_figures(run, cars):
    result = run(*CARS, *NEW, "--level", "0.8", "--above", "60")
    assert_frame_equal(result.table, cars.predict_frame("cars_new.csv", 0.8, above=60))
    assert result.table.columns == [
        "speed",
        *(f"dist_{n}" for n in ("mean", "sd", "lower", "median", "upper", "above")),
    ]
    assert result.err == ""


def test_rows_without_an_outcome_are_predicted(run):
    Path("mixed.csv").write_text(Path("cars.csv").read_text() + "10,\n15,\n21,\n")
    found = run("predict", "dist ~ speed", "mixed.csv", "--family", "gaussian").table
    assert_frame_equal(found.drop("dist"), run(*CARS, *NEW).table)


def test_the_next_observation_is_the_textbook_one(run):
    Path("late.csv").write_text("late\n" + "yes\n" * 8 + "no\n" * 2)
    result = run("predict", "late ~ 1", "late.csv", "--prior", "probability=beta(1, 1)")
    assert result.table["late_mean"].to_list() == pytest.approx([0.75])
    assert "bernoulli for late = yes" in result.err


def test_each_group_gets_its_best_quantity(run):
    Path("sales.csv").write_text("item,sold\n007,3\n007,5\nb,20\n")
    options = ("--by", "item", "--family", "poisson", "--prior", "rate=gamma(1, 1)")
    result = run("predict", "sold ~ 1", "sales.csv", *options, "--cost-under", "9", "--cost-over", "1")
    assert result.out.splitlines()[1].startswith("007,")
    assert result.table["sold_best_quantity"].to_list() == stats.nbinom.ppf(0.9, [9, 21], [3 / 4, 2 / 3]).tolist()


def test_totals_keep_the_dependence(run, cars):
    total = run(*CARS, *NEW, "--total", "--above", "100").table
    assert total["dist_sd"].item() == pytest.approx(np.sqrt(cars.predict("cars_new.csv").cov().sum()))
    Path("trips.csv").write_text("day,speed\ntue,10\nmon,15\ntue,21\n")
    by_day, rows = run(*CARS, "--new", "trips.csv", "--total-by", "day").table, run(*CARS, *NEW).table["dist_mean"]
    assert by_day["day"].to_list() == ["mon", "tue"]
    assert by_day["dist_mean"].to_list() == pytest.approx([rows[1], rows[0] + rows[2]])


def test_draws_follow_the_seed(run, cars):
    drawn = run(*CARS, *NEW, "--draws", "4", "--seed", "7").table.select("^dist_draw_.*$")
    np.testing.assert_allclose(drawn.to_numpy().T, cars.predict("cars_new.csv").rvs(4, 7))


def test_effects_can_be_left_out(run):
    fitted, zero = (run(*SLEEP, "--new", "sleepstudy_new.csv", "--effects", e).table for e in ("fitted", "zero"))
    assert fitted["Reaction_mean"].n_unique() == 3
    assert zero["Reaction_mean"].to_list() == pytest.approx([fitted["Reaction_mean"][2]] * 3)


@pytest.mark.parametrize(
    ("name", "read"), [("o.csv", pl.read_csv), ("o.parquet", pl.read_parquet), ("o.xlsx", pl.read_excel)]
)
def test_the_table_can_go_to_a_file(run, name, read):
    assert run(*CARS, *NEW, "--out", name).out == ""
    assert_frame_equal(read(name), run(*CARS, *NEW).table)


def test_a_large_file_is_streamed_to_the_same_answer(run, monkeypatch):
    pl.DataFrame({"speed": [*np.linspace(4, 25, 200), None] * 3}).write_parquet("many.parquet")
    whole = run(*CARS, "--new", "many.parquet")
    monkeypatch.setattr("foretell.tables.files.LARGE_BYTES", 100)
    monkeypatch.setattr("foretell.tables.lazy.BATCH_CELLS", 100)
    streamed = run(*CARS, "--new", "many.parquet", "--out", "out.parquet")
    assert_frame_equal(pl.read_parquet("out.parquet").fill_nan(None), whole.table)
    assert streamed.err == whole.err
    assert whole.err.startswith("warning: 3 ")
    assert whole.err.count("\n") == 1


def test_standard_input_is_a_table(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"speed\n10\n15\n21\n")))
    assert run(*CARS, "--new", "-").out == run(*CARS, *NEW).out


def test_a_sheet_can_be_chosen(run):
    from xlsxwriter import Workbook

    with Workbook("book.xlsx") as book:
        for name in ("quine", "cars_new", "cars"):
            pl.read_csv(f"{name}.csv").write_excel(book, name)
    sheets = ("--sheet", "cars", "--new", "book.xlsx", "--new-sheet", "cars_new")
    assert_frame_equal(run("predict", "dist ~ speed", "book.xlsx", *CARS[3:], *sheets).table, run(*CARS, *NEW).table)


def test_a_saved_conjugate_model_predicts(run):
    ft.BetaBinomial(4, 28).save("late.foretell")
    Path("classes.csv").write_text("trials\n30\n")
    assert run("predict", "--model", "late.foretell").table["y_mean"].item() == pytest.approx(0.125)
    assert run("predict", "--model", "late.foretell", "--new", "classes.csv").table["y_upper"].item() == 9


def test_a_terminal_gets_a_table_whose_text_is_inert(run, monkeypatch):
    Path("odd.csv").write_text("[bold]note,speed\n[/red]\x1b[2J:smile:,10\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    out = run(*CARS, "--new", "odd.csv").out
    assert "[bold]note" in out
    assert r"[/red]\x1b[2J:smile:" in out
    assert "," not in out


def write_book(*notes):
    from xlsxwriter import Workbook

    with Workbook("book.xlsx") as book:
        sheet = book.add_worksheet("Read me")
        for number, row in enumerate(notes):
            sheet.write_row(number, 0, row)
        pl.read_csv("cars.csv").write_excel(book, "cars")


@pytest.mark.parametrize(
    "notes",
    [
        [["Stopping distances"]],
        [["Stopping distances"], [], ["Measured in the 1920s."]],
        [["Units", "feet"], ["Year", 1930]],
        [["Note", "Note"], ["a", "b"]],
    ],
)
def test_a_first_sheet_of_notes_points_to_the_others(run, notes):
    write_book(*notes)
    for result in (run("fit", "dist ~ speed", "book.xlsx"), run(*CARS, "--new", "book.xlsx")):
        assert result.status == 2
        assert "the sheet 'Read me' of book.xlsx, which also has 'cars'; choose one with --sheet" in result.err
    assert "--sheet" not in run("fit", "dist ~ speed", "book.xlsx", "--sheet", "1").err


@pytest.mark.parametrize("command", [["predict"], ["report", "--out", "cars.html"]])
def test_beside_a_saved_model_the_sheet_is_that_of_the_new_rows(run, command):
    write_book(["Stopping distances"])
    run("fit", *CARS[1:], "--save", "cars.foretell", "--keep-rows")
    assert run(*command, "--model", "cars.foretell", "--new", "book.xlsx", "--sheet", "cars").status == 0


def test_a_computed_outcome_needs_no_new_rows(run):
    assert run("predict", "sqrt(dist) ~ 1", "cars.csv", "--family", "gaussian").table.height == 1
    Path("gaps.csv").write_text(Path("cars.csv").read_text() + "21,\n")
    assert run("predict", "sqrt(dist) ~ speed", "gaps.csv", "--family", "gaussian").table["speed"].to_list() == [21]


def test_serial_dates_are_not_mixed_with_dates(run):
    Path("days.csv").write_text("day,y\n2024-01-01,1.5\n2024-01-02,2.5\n2024-01-03,3.1\n2024-01-04,4.7\n")
    Path("serial.csv").write_text("day\n45296\n")
    assert "format those cells as dates" in run("predict", "y ~ day", "days.csv", "--new", "serial.csv").err


def test_totals_of_a_conjugate_model_by_a_column(run):
    ft.GammaPoisson(6, 2).save("rate.foretell")
    ft.LinearModel(np.inf, 1).update([[1], [2]], [3, 6]).save("line.foretell")
    Path("x.csv").write_text("exposure,g\n1,b\n2,a\n4,b\n")
    for model in ("rate.foretell", "line.foretell"):
        table = run("predict", "--model", model, "--new", "x.csv", "--total-by", "g").table
        assert table["g"].to_list() == ["a", "b"]
        np.testing.assert_allclose(table["y_mean"], [6, 15])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--total-by", "g"), "column 'g' is empty in"),
        (("--total-by", "dist_mean"), "name of one of the results"),
        (("--cost-under", "nan", "--cost-over", "1"), "--cost-under is nan"),
    ],
)
def test_options_that_would_mislead_are_refused(run, options, words):
    Path("x.csv").write_text("speed,g,dist_mean\n10,a,u\n12,,v\n")
    result = run(*CARS, "--new", "x.csv", *options)
    assert result.status != 0
    assert words in result.err


def test_a_seed_without_draws_is_remarked_on(run):
    assert "nothing without --draws" in run(*CARS, *NEW, "--seed", "3").err
