"""`foretell update`."""

from typing import Annotated

import typer

import foretell as ft
from foretell.cli.inputs import Reading, formula_model, guard_files
from foretell.cli.messages import tell
from foretell.cli.options import KeepRows
from foretell.cli.output import describe, emit


def update(
    saved: Annotated[str, typer.Argument(metavar="MODEL", help="A model saved by fit or update.")],
    data: Annotated[str, typer.Argument(metavar="DATA", help="The rows to add; - is standard input.")],
    save: Annotated[str, typer.Option(metavar="FILE", help="Where to save the updated model: a new file.")],
    reading: Reading,
    previous: Annotated[
        str | None, typer.Option(metavar="FILE", help="The earlier rows, if the model needs them and kept none.")
    ] = None,
    previous_sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The sheet to read, if --previous is a workbook.")
    ] = None,
    keep_rows: KeepRows = False,
) -> None:
    """Add rows to a saved model.

    \b
    Examples:
      foretell update cars.foretell more.csv --save newer.foretell
      foretell update may.foretell june.csv --previous may.csv --save june.foretell
    """
    guard_files(save, saved, data, previous)
    earlier = formula_model(ft.load(saved), "update")
    old_rows = None if previous is None else reading.open(previous, previous_sheet)
    model = earlier.update(reading.open(data, reading.sheet), previous=old_rows)
    model.save(save, keep_rows=keep_rows)
    emit(model.summary(), None)
    tell(describe(model))
