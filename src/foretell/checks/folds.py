"""Splits of the rows into those that a refit knows and those that it is scored on."""

import numpy as np

from foretell.arrays import Bools, Floats, Ints
from foretell.errors import InputError
from foretell.tables.table import Table

type Fold = tuple[Bools, Bools]

FEWEST_FOLDS = 20
_STRETCHES = 10


def by_group(labels: Ints, most: int = FEWEST_FOLDS) -> tuple[list[Fold], Ints]:
    """One fold for each group, and the groups' codes. Of more than `most` groups, a few go out together."""
    _, groups = np.unique(labels, return_inverse=True)
    folds = groups % most
    return [(folds != fold, folds == fold) for fold in range(folds.max() + 1)], groups


def by_time(times: Floats, weights: Floats) -> list[Fold]:
    """The later half of the rows in stretches, each known only from before. Equal times stay together."""
    order = np.argsort(times)
    counted = np.cumsum(weights[order])
    marks = np.searchsorted(counted, counted[-1] * np.linspace(0.5, 1, _STRETCHES, endpoint=False), side="right")
    starts = np.unique(np.maximum(times[order][np.minimum(marks, len(times) - 1)], np.unique(times)[1]))
    ends = np.append(starts[1:], np.inf)
    return [(times < start, (times >= start) & (times < end)) for start, end in zip(starts, ends, strict=True)]


def column_for(table: Table, rows: Ints, name: str, is_time: bool) -> np.ndarray:
    """The times or group codes of some rows, of which there must be at least two and none missing."""
    values = (table.numbers(name) if is_time else table.labels(name).codes)[rows]
    if (missing := np.isnan(values) if is_time else values < 0).any():
        raise InputError(f"column {name!r} is empty in {table.place(rows[np.argmax(missing)])}; fill it in")
    if values.min() == values.max():
        raise InputError(f"column {name!r} has a single value, so nothing is left to predict it from; choose another")
    return values
