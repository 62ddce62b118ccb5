"""What a model's pictures show. The drawing itself is in `plots`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from foretell.arrays import Floats
from foretell.distributions.base import quiet
from foretell.errors import InputError
from foretell.formula.design import Design
from foretell.inference.predictions.targets import Targets
from foretell.inference.solutions.fitted import Fitted
from foretell.models.parameters import parameter
from foretell.plots.bands import plot_bands
from foretell.plots.laws import plot_prior_posterior
from foretell.tables.names import find
from foretell.tables.source import Source, open_table
from foretell.tables.table import Table

_GRID_POINTS, _MOST_CATEGORIES = 101, 40
_LEVELS = (0.5, 0.8, 0.95)


@quiet
def bands(fitted: Fitted, source: Source, column: str | None, ax: Axes | None) -> Axes:
    """Predictions along `column`, for a new group unless the column is the group. A yes/no outcome shows its chance."""
    setup, design = fitted.setup, fitted.setup.design
    choices = [name for name in (*design.predictors, design.by, design.trials, design.exposure) if name]
    if not choices:
        raise InputError("the formula has no predictor to plot along; use predict().plot()")
    column = choices[0] if column is None else find(column, choices)
    table = source.collect(design.columns)
    block = design.block(table)
    table = table.take(block.positions)
    grid = _grid(design, table, column)
    rows = {name: np.repeat(_typical(design, table, name), len(grid)) for name in choices} | {column: grid}
    is_group = any(column in factor.keys for factor in design.factors)
    targets = Targets.of_table(setup, open_table(rows).collect(), "fitted" if is_group else "new")
    is_chance = setup.family.is_yes_no
    law = fitted.means(targets) if is_chance else fitted.predictive(targets)
    y, label = _comparable(design, block.y, table, rows, column)
    shown = {level: law.interval(level) for level in _LEVELS}
    x = table.values(column) if grid.dtype.kind != "f" else table.numbers(column)
    if _is_labels(design, table, column):
        grid, x = grid.astype(str), x.astype(str)
    label = f"chance of {design.outcome} = {design.event or 1}" if is_chance else label
    return plot_bands(grid, np.asarray(law.median()), shown, x, y, column, label, ax)


def _is_labels(design: Design, table: Table, column: str) -> bool:
    """Whether nothing lies between the column's values: categories, booleans, and indicators of 0 or 1."""
    if column not in design.screen.numeric or column in design.screen.labelled:
        return True
    return bool(np.isin(table.numbers(column), (0, 1)).all())


def _grid(design: Design, table: Table, column: str) -> np.ndarray:
    if _is_labels(design, table, column):
        levels, counts = np.unique(table.values(column), return_counts=True)
        return levels[np.sort(np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES])]
    if (values := table.values(column)).dtype.kind == "M":
        return values.min() + ((values.max() - values.min()) * np.linspace(0, 1, _GRID_POINTS))
    numbers = table.numbers(column)
    grid = np.linspace(numbers.min(), numbers.max(), _GRID_POINTS)
    return np.unique(np.round(grid)) if column == design.trials else grid


def _typical(design: Design, table: Table, name: str) -> Any:
    """A numeric column's median, and another's commonest value."""
    values = table.values(name)
    if name in design.screen.numeric:
        return values[np.argsort(table.numbers(name))[len(values) // 2 :][:1]]
    levels, counts = np.unique(values, return_counts=True)
    return levels[[np.argmax(counts)]]


def _comparable(design: Design, y: Any, table: Table, rows: dict[str, Any], column: str) -> tuple[Floats, str]:
    """The outcomes scaled to the trials or exposure that the bands are for, and their label."""
    size = design.trials or design.exposure
    if size is None or size == column:
        return y, design.outcome
    typical = float(rows[size][0])
    return y * typical / table.numbers(size), f"{design.outcome} per {typical:g} {size}"


def prior_against_posterior(fitted: Fitted, name: str | None, ax: Axes | None) -> Axes:
    """One parameter before and after the data."""
    if fitted.setup.design.by:
        raise InputError("a model with by has one posterior for each group; use parameter(name).plot()")
    posterior, prior = parameter(fitted, name), parameter(fitted.before_data(), name)
    return plot_prior_posterior(prior, posterior, ax, name or fitted.names[0])
