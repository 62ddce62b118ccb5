"""Gaussian regression, beside scikit-learn and statsmodels."""

import io
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import foretell as ft
from benchmarks.harness import Row, agree, costs, duration, extra_bytes, faster, job, under
from benchmarks.simulated import design_matrix, fit_linear, linear_table, moments

EXAMPLES = Path(__file__).parents[1] / "examples"
FORMULA = "y ~ x0 + x1 + x2 + x3 + x4"
STATSMODELS_SCRIPT = """
import sys
import pandas as pd
import statsmodels.formula.api as smf

fit, new = smf.ols("dist ~ speed", pd.read_csv(sys.argv[1])).fit(), pd.read_csv(sys.argv[2])
new.join(fit.get_prediction(new).summary_frame()).to_csv(sys.stdout, index=False)
"""


@job
def linear_fit(scale):
    from sklearn.linear_model import BayesianRidge

    rows = scale.rows(1_000_000)
    table = linear_table(rows)
    X, y = design_matrix(table), table["y"].to_numpy()
    ours, floor = scale.time(lambda: fit_linear(table)), scale.time(lambda: X.T @ X)
    theirs = scale.time(lambda: BayesianRidge().fit(X, y), 1)
    mean, sd = moments(ours.answer, table.columns[:-1])
    agree("coefficients, in standard deviations,", mean / sd, theirs.answer.coef_ / sd, 0.25)
    work = f"Linear fit, {rows:,} × 50"
    yield faster(work, ours.seconds, "scikit-learn `BayesianRidge`", theirs.seconds, 15)
    yield costs(work, ours.seconds, "A bare XᵀX", floor.seconds, 3)
    yield under(f"{work}: extra memory", extra_bytes(linear_table, fit_linear, rows), 100e6)


def _their_fit(frame):
    import statsmodels.formula.api as smf

    return smf.ols(FORMULA, frame).fit()


def _their_intervals(fit, new):
    return fit.get_prediction(new).conf_int(obs=True).T


@job
def small_formula(scale):
    frame = linear_table(200, 5).to_pandas()
    ours = scale.time(lambda: ft.fit(FORMULA, frame, family="gaussian").predict(frame).interval(), 31)
    theirs = scale.time(lambda: _their_intervals(_their_fit(frame), frame), 31)
    agree("intervals", ours.answer, theirs.answer, 0.05)
    yield faster("Formula fit and intervals, 200 rows", ours.seconds, "statsmodels", theirs.seconds, 2)


@job
def linear_intervals(scale):
    frame, new = linear_table(1000, 5).to_pandas(), linear_table(scale.rows(1_000_000), 5, seed=1).to_pandas()
    model, fit = ft.fit(FORMULA, frame, family="gaussian"), _their_fit(frame)
    ours, theirs = scale.time(lambda: model.predict(new).interval()), scale.time(lambda: _their_intervals(fit, new))
    agree("intervals", ours.answer, theirs.answer, 0.02)
    work = f"Linear intervals, {len(new):,} new rows"
    yield faster(work, ours.seconds, "statsmodels `get_prediction`", theirs.seconds, 2)


def _output(*command):
    return pl.read_csv(io.BytesIO(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))


@job
def command_line(scale):
    data, new = EXAMPLES / "cars.csv", EXAMPLES / "cars_new.csv"
    program = Path(sysconfig.get_path("scripts")) / "foretell"
    # An installer compiles a package's bytecode, as it has for the peer; an editable install may have none.
    subprocess.run([sys.executable, "-m", "compileall", "-q", Path(ft.__file__).parent], check=True)
    ours = scale.time(lambda: _output(program, "predict", "dist ~ speed", data, "--new", new, "--family", "gaussian"))
    theirs = scale.time(lambda: _output(sys.executable, "-c", STATSMODELS_SCRIPT, data, new))
    bounds = np.array(ours.answer["dist_lower", "dist_upper"])
    agree("intervals", bounds, theirs.answer["obs_ci_lower", "obs_ci_upper"], 0.02 * np.ptp(bounds[0]))
    yield faster("`foretell predict`, 50 rows, whole process", ours.seconds, "A statsmodels script", theirs.seconds, 2)


@job
def commands(scale):
    """Each command as a whole process. The floor is starting Python and importing NumPy, Polars and `scipy.special`."""
    program = Path(sysconfig.get_path("scripts")) / "foretell"
    floor = scale.time(lambda: subprocess.run([sys.executable, "-c", "import polars, scipy.special"], check=True))
    with tempfile.TemporaryDirectory() as folder:
        quine, saved, large = EXAMPLES / "quine.csv", f"{folder}/days.foretell", f"{folder}/large.csv"
        linear_table(rows := scale.rows(1_000_000), 5).write_csv(large)
        days = "Days ~ Eth + Sex + Age + Lrn"
        runs = {
            "`fit --save`, choosing the family, 146 rows": ("fit", days, quine, "--save", saved),
            "`predict --model`": ("predict", "--model", saved, "--new", quine),
            "`predict --model --total`": ("predict", "--model", saved, "--new", quine, "--total"),
            "`update`": ("update", saved, quine, "--previous", quine, "--save", f"{folder}/newer.foretell"),
            "`fit` with groups": ("fit", "Days ~ Eth + Sex + (1 | Age)", quine, "--family", "negative_binomial"),
            "`check`": ("check", days, quine),
            "`report`": ("report", days, quine, "--out", f"{folder}/days.html"),
            f"`predict`, CSV to CSV, {rows:,} rows": (
                "predict",
                FORMULA,
                large,
                "--new",
                large,
                "--out",
                f"{folder}/out.csv",
            ),
        }
        for work, arguments in runs.items():
            ours = scale.time(
                lambda given=arguments: subprocess.run([program, *given], check=True, capture_output=True), 3
            )
            yield Row(work, duration(ours.seconds), "Importing its libraries", duration(floor.seconds))
