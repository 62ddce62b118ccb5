"""The sufficient statistics of `y ~ 1` for each `by` group, from one group-by per batch and no design matrix."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from foretell.arrays import Floats
from foretell.formula.design import Design
from foretell.formula.learning import Roles, learn_fields
from foretell.formula.levels import Levels
from foretell.formula.matching import refuse_respelled_groups
from foretell.formula.passes import no_usable_rows
from foretell.formula.rows import Rows
from foretell.formula.survey import refuse_doubtful_labels
from foretell.tables.source import Source, open_table
from foretell.tables.stacking import concat_series
from foretell.tables.table import Table

# Regrouping costs as much as the groups so far, so the batches' sums wait until there are this many more.
_WAITING_ROWS = 8_000_000


@dataclass(frozen=True, slots=True)
class Totals:
    """One entry per `by` level, or one in all. `size` sums the trials, else the exposure, else it is `rows`.

    `above_trials` counts a row without trials as one trial. `count` is the number of rows used, unweighted.
    """

    rows: Floats
    outcome: Floats
    size: Floats
    count: int
    dropped: int
    negative: bool
    fractional: bool
    above_trials: bool


type _Batch = tuple[pl.DataFrame, np.ndarray]  # the sums by "key", and the five scalar fields of Totals


def group_totals(formula: str, source: Any, **roles: str | None) -> tuple[Design, Totals]:
    """Return the design of a formula such as `y ~ 1`, and its weighted sums. The roles are `learn_design`'s.

    >>> design, totals = group_totals("y ~ 1", {"y": [2, 5, 1], "shop": ["b", "a", "b"]}, by="shop")
    >>> design.by_levels, totals.outcome, totals.rows
    (array(['a', 'b'], dtype=object), array([5., 3.]), array([1., 2.]))
    """
    source = open_table(source)
    design = Design(**learn_fields(formula, source, Roles(**roles), with_by_levels=False))
    return add_up(design, source)


def add_up(design: Design, source: Source) -> tuple[Design, Totals]:
    """Sum the rows of `source` alone. The design returned knows any `by` labels that are new, after the old ones."""
    sums, (count, dropped, *flags) = _combine(source.map(partial(_summarise, design), design.columns))
    if not count:
        raise no_usable_rows(source, design.screen)
    labels = sums["key"].to_numpy()
    known = Levels(labels) if design.by_known is None else design.by_known.extended(labels)
    codes = np.arange(len(labels)) if design.by_known is None else known.match(labels)
    names = "rows", "outcome", "size" if "size" in sums.columns else "rows"
    rows, outcome, size = (np.bincount(codes, sums[name].to_numpy(), len(known)) for name in names)
    totals = Totals(rows, outcome, size, int(count), int(dropped), *map(bool, flags))
    return design if design.by is None else replace(design, by_known=known), totals


def _summarise(design: Design, table: Table) -> _Batch:
    design.screen.check_columns(table)
    rows, dropped = design.screen.usable(Rows(table, slice(None), design.bases))
    y, weights = design.response.values(rows, design.response.codes(table)), rows.optional(design.freq_weights)
    size = rows.optional(design.trials or design.exposure)
    flags = (y < 0).any(), (y != np.floor(y)).any(), (y > (1 if size is None or not design.trials else size)).any()
    columns = {"outcome": y} if size is None else {"outcome": y, "size": size}
    if weights is not None:
        columns = {name: weights * values for name, values in columns.items()} | {"rows": weights}
    sums = [pl.col(list(columns)).sum(), *([pl.len().cast(pl.Float64).alias("rows")] if weights is None else [])]
    frame = pl.DataFrame(columns)
    if design.by is None:
        frame = frame.select(pl.lit(0).alias("key"), *sums)
    else:
        refuse_doubtful_labels(table, design.by, is_grouping=True)
        refuse_respelled_groups(rows, design.groupings)
        frame = frame.with_columns(key=table.column(design.by).series[rows.index]).group_by("key").agg(sums)
    return frame, np.array([len(rows), dropped, *flags])


def _regrouped(frames: list[pl.DataFrame]) -> pl.DataFrame:
    if len(frames) == 1:
        return frames[0]
    keys = concat_series([frame["key"] for frame in frames])
    return pl.concat([frame.drop("key") for frame in frames]).with_columns(key=keys).group_by("key").sum()


def _combine(batches: Iterable[_Batch]) -> _Batch:
    frames, scalars = [], np.zeros(5, dtype=np.intp)
    for frame, own in batches:
        frames.append(frame)
        scalars += own
        if sum(map(len, frames[1:])) > _WAITING_ROWS:
            frames = [_regrouped(frames)]
    return _regrouped(frames).sort("key"), scalars
