"""`foretell report`."""

from typing import Annotated

import typer

from foretell.cli.inputs import Fitting, Reading, formula_model, guard_files
from foretell.cli.messages import tell
from foretell.cli.options import Level, NewRows, NewSheet, SavedModel


def report(
    fitting: Fitting,
    reading: Reading,
    out: Annotated[str, typer.Option(metavar="FILE", help="The HTML file to write.")],
    saved: SavedModel = None,
    new: NewRows = None,
    new_sheet: NewSheet = None,
    level: Level = 0.95,
) -> None:
    """Write one HTML page that explains a model and its predictions.

    \b
    Examples:
      foretell report "dist ~ speed" cars.csv --out report.html
      foretell report "dist ~ speed" cars.csv --new new.csv --out report.html
    """
    from foretell.report import write_report

    guard_files(out, fitting.data, new, saved)
    model = formula_model(fitting.fit_or_load(reading, saved), "report")
    write_report(model, out, reading.open_new(new, new_sheet, saved), level)
    tell(f"Wrote {out}")
