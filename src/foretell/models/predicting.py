"""From a user's new rows to a labelled distribution, or to the same table with predictions added."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from foretell.arrays import Floats
from foretell.distributions.arguments import checked_level, numbers
from foretell.distributions.base import Distribution, quiet
from foretell.distributions.display import STATISTICS, statistics
from foretell.errors import InputError
from foretell.inference.predictions.targets import Targets
from foretell.inference.setup import Setup
from foretell.models.notices import notify_missing
from foretell.tables.base import Frames
from foretell.tables.source import open_table
from foretell.tables.table import Table


@quiet
def targets(setup: Setup, new: Any, effects: str) -> tuple[Targets, Frames | None]:
    """The rows to predict, and the maker of tables like theirs. None stands for each group's next observation."""
    source = open_table(_next_rows(setup, effects) if new is None else new)
    table = source.collect()
    rows = Targets.of_table(setup, table, effects)
    notify_missing(rows.missing, table)
    return rows, None if new is None else source.frames


def _next_rows(setup: Setup, effects: str) -> dict[str, Any]:
    design = setup.design
    keys = {key for factor in design.factors for key in factor.keys} if effects != "fitted" else set()
    if needed := [name for name in (*design.predictors, design.trials, design.exposure) if name and name not in keys]:
        raise InputError(f"give the rows to predict, with the columns {', '.join(map(repr, needed))}")
    return {design.by: design.by_levels} if design.by else {"": [0]}


def predicted[D: Distribution](
    law_of: Callable[[Targets], D], setup: Setup, new: Any, effects: str, frames: Frames
) -> D:
    """Apply `law_of` to the new rows. One next observation is a single law, and one for each group has their key."""
    rows, own = targets(setup, new, effects)
    law, design = quiet(law_of)(rows), setup.design
    if new is not None:
        return law.labelled(own)
    return law.labelled(frames, (design.by, design.by_levels)) if design.by else law.labelled(frames)[0]  # type: ignore[arg-type]


def frame(predict: Callable[..., Distribution], outcome: str, new: Any, level: float, above: float | None) -> Any:
    """The user's table with columns such as `dist_mean` added; lazy if theirs is."""
    level = checked_level(level)
    if above is not None and (np.ndim(above) or np.isnan(numbers(above, "above"))):
        raise InputError(f"above is {above!r}; give one number")
    names = [f"{outcome}_{statistic}" for statistic in (*STATISTICS, *(() if above is None else ("above",)))]
    return open_table(new).with_columns(partial(_statistics, predict, names, level, above), names)


def _statistics(
    predict: Callable[..., Distribution], names: list[str], level: float, above: float | None, table: Table
) -> dict[str, Floats]:
    law = predict(table)
    values = [*statistics(law, level).values(), *([] if above is None else [law.sf(above)])]
    return dict(zip(names, map(np.asarray, values), strict=True))
