"""`foretell fit`."""

from pathlib import Path
from typing import Annotated

import typer

from foretell.cli.inputs import Fitting, Reading, guard_files
from foretell.cli.messages import tell
from foretell.cli.options import KeepRows, TableOut
from foretell.cli.output import check_table_out, describe, emit
from foretell.errors import InputError


def fit(
    fitting: Fitting,
    reading: Reading,
    save: Annotated[str | None, typer.Option(metavar="FILE", help="Save the model, for --model and update.")] = None,
    keep_rows: KeepRows = False,
    out: TableOut = None,
) -> None:
    """Fit a model, show its parameters, and save it.

    \b
    Examples:
      foretell fit "dist ~ speed" cars.csv --save cars.foretell
      foretell fit "claims ~ age" policies.xlsx --family poisson --exposure years
      foretell fit "y ~ x + (1 | shop)" sales.csv --prior coef="normal(0, 1)"
    """
    if keep_rows and save is None:
        raise InputError("--keep-rows says what to save; add --save FILE")
    if save and out and Path(save).resolve() == Path(out).resolve():
        raise InputError("--save and --out name the same file; give each its own")
    check_table_out(out)
    guard_files(save, fitting.data)
    guard_files(out, fitting.data)
    model = fitting.fit(reading)
    if save is not None:
        model.save(save, keep_rows=keep_rows)
    emit(model.summary(), out)
    tell(describe(model))
