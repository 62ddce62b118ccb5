"""Gather what the page says, and write it."""

import os
from functools import partial
from importlib.resources import files
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from foretell.distributions.arguments import checked_level
from foretell.errors import InputError
from foretell.plots.calibration import is_yes_no
from foretell.plots.laws import forest_height
from foretell.plots.style import name_axis
from foretell.report import wording
from foretell.report.parts import MOST_ROWS, Grid, columns_of, picture
from foretell.storage.atomic import replacing
from foretell.tables.names import unused
from foretell.tables.source import open_table
from foretell.tables.table import Table

if TYPE_CHECKING:
    from foretell.distributions.predictive import Predictive
    from foretell.models.model import Model
    from foretell.scores.validation import Validation

_MOST_PICTURES = 6
_MOST_PRIOR_PICTURES = 2
_EXAMPLE_ROWS, _EXAMPLE_POOL = 5, 10_000
_MOST_FOREST_ROWS = 20


def write_report(model: Model, path: str | os.PathLike[str], new: Any = None, level: float = 0.95) -> None:
    """Write one HTML file that explains a fitted model, its checks, and its predictions for the `new` rows.

    >>> import tempfile, foretell as ft
    >>> model = ft.fit("dist ~ speed", "examples/cars.csv", family="gaussian")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(model, f"{folder}/cars.html", new={"speed": [21]})
    """
    from jinja2 import Environment, StrictUndefined

    if not hasattr(model, "formula"):
        raise InputError(f"a report needs a model from ft.fit, not a value of type {type(model).__name__}")
    level, validation = checked_level(level), model.loo()
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"figure": wording.cell_text, "percent": wording.percent}
    with replacing(path) as scratch:
        page = environment.from_string(files("foretell.report").joinpath("page.html").read_text("utf-8")).render(
            model=model,
            level=level,
            wording=wording,
            findings=model.check(),
            **_predictions(model, new, level),
            **_track_record(validation, level),
            **_workings(model),
        )
        scratch.write_text(page, "utf-8", errors="replace")


def _predictions(model: Model, new: Any, level: float) -> dict[str, Any]:
    """Predict the new rows; failing those, the next observation, or a few rows like those in the data."""
    needed = [*model.predictors, model.by, model.trials, model.exposure]
    names = [name for name in dict.fromkeys(needed) if name is not None]
    subject, height = "new" if new is not None else "examples" if set(names) - {model.by} else "next", None
    rows: Table | None = None
    if subject == "new":
        source = open_table(new)
        rows, height = source.head(source.columns).take(slice(MOST_ROWS)), source.height
    elif subject == "examples":
        rows = _examples(model.training.head(names), names)
    law = model.predict(rows)
    labels = dict([law.key] if law.key else []) if rows is None else _shown(rows, names)
    if law.shape and len(law) > MOST_ROWS:
        law, height = law[:MOST_ROWS], len(law)
    figures, is_known = _figures(law, level), not np.isnan(law.median()).all()
    answers = dict(zip(unused(figures, labels), figures.values(), strict=True))
    # The answers come straight after the first column, so that a phone shows them without scrolling.
    columns = dict(islice(labels.items(), 1)) | answers | labels
    return {
        "subject": subject,
        "predictions": Grid.of(columns, height),
        "prediction_picture": _prediction_picture(law, model.outcome) if is_known and subject != "examples" else None,
        "prior_changes": columns_of(model.sensitivity(rows))["change"].tolist() if is_known else [],
    }


def _examples(table: Table, names: list[str]) -> Table:
    """A few complete and distinct rows, from low values to high."""
    table = table.select(names).take(slice(_EXAMPLE_POOL))
    codes, first = np.unique([table.labels(name).codes for name in names], axis=1, return_index=True)
    complete = first[(codes >= 0).all(axis=0)]
    return table.take(
        complete[np.unique(np.linspace(0, complete.size - 1, min(complete.size, _EXAMPLE_ROWS)).astype(int))]
    )


def _shown(rows: Table, names: list[str]) -> dict[str, Any]:
    """The first column, which often names the row, and those that the model reads."""
    kept = rows.select(names).columns
    return {name: rows.column(name).for_output().to_numpy() for name in dict.fromkeys([*rows.columns[:1], *kept])}


def _figures(law: Predictive, level: float) -> dict[str, Any]:
    if is_yes_no(law):
        return {"Chance (%)": 100 * law.mean()}
    lower, upper = law.interval(level)
    return {"From": lower, "Middle": law.median(), "To": upper, "Average": law.mean()}


def _prediction_picture(law: Predictive, outcome: str) -> str | None:
    rows = len(law) if law.shape else 1
    if is_yes_no(law) or rows > _MOST_FOREST_ROWS:
        return None
    if rows > 1 and law.key is None:
        law = law.labelled(key=("row", np.arange(1, rows + 1)))
    return picture(lambda ax: name_axis(law.plot(ax).xaxis, outcome), 3.2 if rows == 1 else forest_height(rows))


def _track_record(validation: Validation, level: float) -> dict[str, Any]:
    levels = sorted({0.5, 0.8, level})
    coverage = {
        "Range": [wording.percent(each) for each in levels],
        "Rows that fell inside it": [f"{validation.coverage(each):.0%}" for each in levels],
    }
    return {
        "validation": validation,
        "yes_no": is_yes_no(validation.predictive),
        "coverage": Grid.of(coverage),
        "observed_picture": picture(partial(validation.plot, kind="observed")),
        "pit_picture": picture(validation.plot),
    }


def _workings(model: Model) -> dict[str, Any]:
    summary = columns_of(model.summary())
    names = {"parameter": "Parameter", "mean": "Estimate", "lower": "From", "upper": "To"}
    keys = {key for name in model.group_names for key in (name, *name.split(":"))}
    telling = [name for name in summary["parameter"] if name != "Intercept"] or ["Intercept"]
    pictured = [] if model.by else telling[:_MOST_PRIOR_PICTURES]
    return {
        "effects": {name: picture(partial(model.plot, name)) for name in model.predictors[:_MOST_PICTURES]},
        "parameters": Grid.of({names.get(name, name): values for name, values in summary.items() if name != "sd"}),
        "priors": Grid.of({"Applies to": list(model.priors), "Prior": list(model.priors.values())}),
        "prior_pictures": {name: picture(partial(model.plot_prior, name)) for name in pictured},
        "plain_predictors": [name for name in model.predictors if name not in keys],
    }
