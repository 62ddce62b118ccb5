"""What every command does with bad input and interruptions."""

import subprocess
import sys
from pathlib import Path

import pytest

CARS = ("dist ~ speed", "cars.csv", "--family", "gaussian")
PREDICT = ("predict", *CARS, "--new", "cars_new.csv")
COMMAND = [sys.executable, "-c", "import sys; from foretell.cli import main; sys.exit(main())"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("forecast",), "No such command"),
        (("predict",), "give a formula"),
        (("predict", *CARS), "--new"),
        (("predict", "dist ~ 1", "cars.csv", "--family", "poisson", "--exposure", "speed"), "--new"),
        ((*PREDICT, "--out", "out.pdf"), ".xlsx"),
        (("predict", "dist ~ sped", "cars.csv"), "'speed'"),
        (("predict", "dist ~ speed", "absent\n\x1b[2J.csv"), "no file"),
        (("predict", "dist ~ speed", "x" * 5000), "xxx"),
        (("predict", "dist ~ speed", "-", "--new", "-"), "standard input"),
        (("predict", "--model", "cars.csv"), "cars.csv"),
        (("predict", "--model", "absent.foretell"), "absent.foretell"),
        ((*PREDICT, "--model", "m"), "already fitted"),
        ((*PREDICT, "--level", "95"), "between 0 and 1"),
        ((*PREDICT, "--level", "high"), "--level"),
        ((*PREDICT, "--above", "nan"), "--above"),
        ((*PREDICT, "--draws", "0"), "--draws"),
        ((*PREDICT, "--cost-under", "1"), "--cost-over"),
        ((*PREDICT, "--cost-under", "-1", "--cost-over", "1"), "cost"),
        ((*PREDICT, "--total", "--total-by", "speed"), "not both"),
        ((*PREDICT, "--total-by", "day"), "day"),
        ((*PREDICT, "--effects", "some"), "some"),
        ((*PREDICT, "--method", "guess"), "guess"),
        ((*PREDICT, "--prior", "normal(0, 1)"), "lacks a name"),
        ((*PREDICT, "--prior", "sigma=1", "--prior", "sigma=2"), "twice"),
        ((*PREDICT, "--out", "absent/out.csv"), "cannot write"),
        (("fit", *CARS, "--keep-rows"), "--save"),
        (("fit", *CARS, "--save", "a.csv", "--out", "./a.csv"), "same file"),
        (("update", "m", "cars.csv"), "--save"),
        (("check", *CARS, "--time", "day"), "day"),
        (("report", *CARS, "--out", "."), "folder"),
    ],
)
def test_bad_input_is_one_line(run, arguments, message):
    result = run(*arguments)
    assert (result.status, result.out) == (2, "")
    assert result.err.startswith("error: ")
    assert result.err[:-1].isprintable()
    assert message in result.err


@pytest.mark.parametrize(
    "arguments",
    [
        (*PREDICT, "--out", "cars_new.csv"),
        (*PREDICT, "--out", "link.csv"),
        ("fit", "dist ~ speed", "car?.csv", "--save", "cars.csv"),
        ("update", "cars.csv", "cars_new.csv", "--save", "cars.csv"),
        ("report", *CARS, "--out", "./cars.csv"),
    ],
)
def test_an_input_is_never_overwritten(run, folder, arguments):
    Path("link.csv").symlink_to("cars.csv")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(*arguments)
    assert result.status == 2
    assert "input" in result.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("command", [(), ("predict",), ("fit",), ("update",), ("check",), ("report",)])
def test_help_shows_examples(run, command):
    result = run(*command, "--help")
    assert result.status == 0
    assert "Examples:\n    foretell " in result.out


def test_the_version_is_shown(run):
    assert run("--version").out.startswith("foretell 0.")


def test_an_interruption_is_quiet_and_leaves_no_file(run, folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = set(folder.iterdir())
    monkeypatch.setattr("os.fsync", interrupt)
    result = run(*PREDICT, "--out", "out.csv")
    assert (result.status, result.err) == (130, "")
    assert set(folder.iterdir()) == before


def test_a_closed_pipe_is_quiet():
    with subprocess.Popen([*COMMAND, *PREDICT], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_a_small_prediction_loads_nothing_heavy():
    script = "import sys; from foretell.cli import main; assert main() == 0; print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", script, *PREDICT], capture_output=True, text=True, check=True).stderr
    heavy = {"scipy.stats", "scipy.optimize", "matplotlib", "numba", "pandas", "rich", "jinja2"}
    assert heavy.intersection(loaded.split()) == set()
