"""`foretell check`."""

import shutil
import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from foretell.cli.inputs import Fitting, Reading, formula_model
from foretell.cli.messages import printable, with_options
from foretell.cli.options import SavedModel
from foretell.cli.output import describe

if TYPE_CHECKING:
    from foretell.checks.findings import Finding
    from foretell.scores.validation import Validation


def check(
    fitting: Fitting,
    reading: Reading,
    saved: SavedModel = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also predict each whole group from the other groups.")
    ] = None,
    time: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also predict each later stretch from the past alone.")
    ] = None,
) -> None:
    """Test a model on rows that it has not seen, and say what is wrong.

    \b
    Examples:
      foretell check "dist ~ speed" cars.csv
      foretell check "stay ~ age + (1 | hospital)" stays.csv --group hospital
      foretell check "sold ~ price" sales.csv --time date
    """
    model = formula_model(fitting.fit_or_load(reading, saved), "check")
    lines = [describe(model), *_scores("Each row, predicted from the others", model.loo())]
    if group is not None:
        lines += _scores(f"Each {group}, predicted from the others", model.loo(group=group))
    if time is not None:
        lines += _scores(f"Later rows by {time}, predicted from earlier ones", model.forecast_check(time))
    for line in [*lines, *_findings(model.check())]:
        print(_wrapped(line))


def _scores(title: str, validation: Validation) -> list[str]:
    held = ", ".join(f"{validation.coverage(level):.1%}" for level in (0.5, 0.8, 0.95))
    return [
        "",
        f"{title}:",
        f"  log score (elpd)  {validation.elpd:,.1f} +/- {validation.se:,.1f}, higher is better",
        f"  error (CRPS)      {validation.crps:.4g}, lower is better",
        f"  coverage          {held} inside the 50%, 80%, 95% intervals",
    ]


def _findings(findings: list[Finding]) -> list[str]:
    lines = [
        line
        for each in findings
        for line in ("", f"{each.kind}:", f"  {each.evidence}", f"  {with_options(each.advice)}")
    ]
    return lines or ["", "No findings: the checks saw nothing wrong."]


def _wrapped(line: str) -> str:
    """Fit a line to the terminal. In a pipe it stays whole, for tools that read line by line."""
    width = shutil.get_terminal_size(fallback=(1_000_000, 0)).columns
    return textwrap.fill(printable(line), width, subsequent_indent="  ")
