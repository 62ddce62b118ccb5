"""The earlier rows that an update builds on."""

from typing import Any

from foretell.errors import InputError
from foretell.inference.rows import training_rows
from foretell.inference.solutions.fitted import Fitted
from foretell.tables.source import Source, open_table


def earlier_rows(fitted: Fitted, count: int, kept: Source | None, previous: Any) -> Source | None:
    """The rows that the model kept, or else those given as `previous`, which must be the `count` it was fitted to."""
    if previous is None:
        if kept is None and fitted.needs_old_rows:
            raise InputError(
                "this model needs its old rows to update: pass them as previous, or save it with keep_rows=True"
            )
        return kept
    source = open_table(previous)
    rows = training_rows(fitted.setup, source)
    if (found := (rows.count and rows.reduce(len)) or 0) != count:
        raise InputError(
            f"previous has {found:,} usable rows, but the model was fitted to {count:,}; give all its old rows"
        )
    return source
