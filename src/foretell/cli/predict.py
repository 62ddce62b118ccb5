"""`foretell predict`."""

import inspect
import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

import foretell as ft
from foretell.cli.figures import Figures
from foretell.cli.inputs import Fitting, Reading, guard_files
from foretell.cli.messages import tell
from foretell.cli.options import NewRows, NewSheet, SavedModel, TableOut
from foretell.cli.output import check_table_out, describe, emit
from foretell.errors import DataWarning, InputError

if TYPE_CHECKING:
    from foretell.tables.source import Source
    from foretell.tables.table import Table

type Predictor = Callable[[Source | None], ft.Predictive]


def predict(
    fitting: Fitting,
    new: NewRows = None,
    saved: SavedModel = None,
    *,
    figures: Figures,
    total: Annotated[bool, typer.Option("--total", help="Predict the sum over all the new rows.")] = False,
    total_by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Predict one sum for each label.")] = None,
    effects: Annotated[
        str, typer.Option(metavar="NAME", help="Group effects: fitted, new (as if never seen) or zero.")
    ] = "fitted",
    out: TableOut = None,
    reading: Reading,
    new_sheet: NewSheet = None,
) -> None:
    """Predict new rows, each with its interval.

    Without --new, it predicts the rows of DATA whose outcome is empty, or else the next observation of "y ~ 1".

    \b
    Examples:
      foretell predict "dist ~ speed" cars.csv --new new.csv --above 60
      foretell predict --model cars.foretell --new new.csv --out out.xlsx
      foretell predict "sold ~ 1" sales.csv --by product --cost-under 5 --cost-over 1
      foretell predict "sold ~ day + (1 | shop)" sales.csv --new week.csv --total-by shop
    """
    if total and total_by is not None:
        raise InputError("give --total for one sum or --total-by for several, not both")
    check_table_out(out)
    guard_files(out, fitting.data, new, saved)
    rows = reading.open_new(new, new_sheet, saved)
    model = fitting.fit_or_load(reading, saved)
    if rows is None and saved is None:
        rows = _without_outcome(model)
    if rows is None and effects == "fitted" and _needs_columns(model):
        raise InputError(f"there are no rows to predict; give --new FILE, or leave {model.outcome!r} empty in some")
    predictor, outcome = _predictor(model, effects, total_by)
    if total or total_by is not None:
        emit(_alone(_totals(predictor, rows, total_by), figures, outcome), out)
    elif rows is None:
        emit(_alone(predictor(None), figures, outcome), out)
    else:
        _emit_beside(rows, predictor, figures, outcome, out)
    if fitting.family == "auto" and saved is None:
        tell(describe(model))


def _totals(predictor: Predictor, rows: Source | None, by: str | None) -> ft.Predictive:
    if rows is None or by is None:
        return predictor(rows).total(by)
    from foretell.tables.source import open_table

    table = rows.collect()
    if not table.has(by):  # A conjugate model has labels of its own, such as "model".
        return predictor(open_table(table)).total(by)
    if (blank := table.labels(by).codes < 0).any():
        raise InputError(f"column {by!r} is empty in {table.place(int(blank.argmax()))}; give every row a label")
    law = predictor(open_table(table))
    if law.shape != (len(table),):
        raise InputError(f"this model does not predict one value for each new row, so {by!r} cannot label them")
    sums = law.total(table.values(by))
    return sums.labelled(key=sums.key and (by, sums.key[1]))


def _needs_columns(model: Any) -> bool:
    return isinstance(model, ft.Model) and bool(model.predictors or model.trials or model.exposure)


def _predictor(model: Any, effects: str, labels: str | None) -> tuple[Predictor, str]:
    """Return how this kind of model predicts a table, and the name of what it predicts."""
    if isinstance(model, ft.Model):
        return partial(model.predict, effects=effects), model.outcome
    return partial(_predict_conjugate, model, labels), "y"


def _predict_conjugate(model: Any, labels: str | None, rows: Source | None) -> ft.Predictive:
    """A conjugate model has no formula. Columns named after its arguments supply them, and X is all but `labels`."""
    import numpy as np

    wanted = inspect.signature(model.predict).parameters
    if rows is None:
        if "X" in wanted:
            raise InputError("this model predicts from columns; give them with --new FILE")
        return model.predict()
    table = rows.collect()
    if "X" in wanted:
        is_spare = len(table.columns) != model._columns
        used = [name for name in table.columns if not (is_spare and name == labels)]
        return model.predict(np.column_stack([table.numbers(name) for name in used]))
    if names := [name for name in ("trials", "exposure") if name in wanted]:
        return model.predict(**{name: table.numbers(name) for name in names})
    raise InputError(f"a {type(model).__name__} needs no columns to predict; drop --new")


def _without_outcome(model: ft.Model) -> Source | None:
    """The training rows that lack a column from which the outcome is computed."""
    import numpy as np

    from foretell.formula import parse
    from foretell.formula.expressions import columns_of
    from foretell.tables.source import open_table

    data, names = model.training, columns_of(parse(model.formula).outcome)

    def empty(table: Table) -> Any:
        return np.logical_or.reduce([table.column(name).series.is_null().to_numpy() for name in names])

    if not any(found.any() for found in data.map(empty, names)):
        return None
    table = data.collect()
    return open_table(table.take(empty(table)))


def _emit_beside(rows: Source, predictor: Predictor, figures: Figures, outcome: str, out: str | None) -> None:
    """Write the new rows with the figures added, batch by batch where the rows are lazy."""
    import numpy as np

    from foretell.tables.source import open_table

    blanks: dict[str, int] = {}

    def columns(table: Table) -> dict[str, Any]:
        found = figures.columns(predictor(open_table(table)), outcome)
        if (blank := np.flatnonzero(np.isnan(found[f"{outcome}_median"]))).size:
            blanks[table.place(blank[0])] = blank.size
        return found

    if not rows.lazy and not rows.height:
        predictor(rows)  # Nothing else would look at its columns, and a lone title would pass for an empty table.
    if figures.draws and rows.lazy:  # The rows of one draw share its parameters, so they must be drawn together.
        rows = open_table(rows.collect())
    # Each batch would warn on its own.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        emit(rows.with_columns(columns, figures.names(outcome)), out)
    if blanks:
        count, first = sum(blanks.values()), next(iter(blanks))
        which = f"1 new row ({first}) has" if count == 1 else f"{count:,} new rows (the first is {first}) have"
        tell(f"warning: {which} a missing value, and so no prediction")


def _alone(law: ft.Predictive, figures: Figures, outcome: str) -> Any:
    """The figures of totals or next observations, after their labels."""
    import numpy as np

    from foretell.tables.source import Frames

    if law.key and law.key[0] in figures.names(outcome):
        raise InputError(f"the labels' column {law.key[0]!r} has the name of one of the results; rename it")
    columns = dict([law.key] if law.key else []) | figures.columns(law, outcome)
    return Frames()({name: np.atleast_1d(values) for name, values in columns.items()})
