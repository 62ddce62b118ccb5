"""fit, update, check and report."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import foretell as ft

CARS = ("dist ~ speed", "cars.csv", "--family", "gaussian")
QUINE = ("Days ~ Eth + Age", "quine.csv", "--family", "poisson")


def test_fit_shows_the_summary_under_the_stated_priors(run):
    result = run("fit", *CARS, "--prior", "coef[speed] = normal(0, 1)", "--prior", "sigma=15")
    model = ft.fit(*CARS[:2], family="gaussian", priors={"coef[speed]": "normal(0, 1)", "sigma": 15})
    assert_frame_equal(result.table, model.summary())
    assert result.err == "Fitted gaussian to 50 rows (exact).\n"


@pytest.mark.parametrize(
    ("family", "option"), [("binomial", "trials"), ("poisson", "exposure"), ("gaussian", "freq_weights")]
)
def test_column_options_reach_the_fit(run, family, option):
    Path("t.csv").write_text("y,x,n\n1,1,5\n2,2,4\n4,3,9\n3,4,3\n6,5,7\n")
    found = run("fit", "y ~ x", "t.csv", "--family", family, f"--{option.replace('_', '-')}", "n").table
    assert_frame_equal(found, ft.fit("y ~ x", "t.csv", family=family, **{option: "n"}).summary())


def test_a_saved_model_predicts_the_same(run):
    run("fit", *CARS, "--save", "m.foretell")
    new = ("--new", "cars_new.csv")
    assert_frame_equal(run("predict", "--model", "m.foretell", *new).table, run("predict", *CARS, *new).table)


@pytest.mark.parametrize(("case", "previous"), [(CARS, ()), (QUINE, ("--previous", "first.csv"))])
def test_an_update_equals_one_fit(run, case, previous):
    formula, data, *options = (*case, "--prior", "coef=normal(0, 10)", *(() if previous else ("--prior", "sigma=15")))
    rows = pl.read_csv(data)
    rows[::2].write_csv("first.csv")
    rows[1::2].write_csv("second.csv")
    run("fit", formula, "first.csv", *options, "--save", "a.foretell")
    updated = run("update", "a.foretell", "second.csv", *previous, "--save", "b.foretell").table
    assert_frame_equal(updated, run("fit", formula, data, *options).table, abs_tol=2e-3)
    assert ft.load("b.foretell").rows == rows.height


def test_check_gives_scores_and_findings(run):
    result = run("check", *QUINE)
    assert result.status == 0
    assert f"{ft.fit(*QUINE[:2], family='poisson').loo().elpd:,.1f} +/-" in result.out
    assert "\noverdispersion:\n" in result.out


def test_check_leaves_out_groups_and_the_future(run):
    options = ("--family", "gaussian", "--group", "Subject", "--time", "Days")
    out = run("check", "Reaction ~ Days + (1 | Subject)", "sleepstudy.csv", *options).out
    assert out.count("log score") == 3
    assert "Each Subject" in out


def test_checking_a_saved_model_needs_its_rows(run):
    run("fit", *CARS, "--save", "bare.foretell")
    run("fit", *CARS, "--save", "full.foretell", "--keep-rows")
    assert "keep" in run("check", "--model", "bare.foretell").err
    assert run("check", "--model", "full.foretell").out == run("check", *CARS).out


def test_report_writes_the_page(run):
    assert run("report", *CARS, "--new", "cars_new.csv", "--level", "0.9", "--out", "r.html").status == 0
    assert "There is a 90% chance" in Path("r.html").read_text()


def test_cures_name_options_of_the_command(run):
    run("fit", *QUINE, "--save", "a.foretell")
    assert "save it with --keep-rows" in run("check", "--model", "a.foretell").err
    assert "--previous FILE" in run("update", "a.foretell", "quine.csv", "--save", "b.foretell").err
    assert "Try --family negative_binomial" in run("check", *QUINE).out
