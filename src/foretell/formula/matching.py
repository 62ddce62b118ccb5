"""Turn a table's labels into a model's codes, and refuse those that it cannot have."""

import numpy as np
import polars as pl

from foretell.arrays import Ints
from foretell.formula.coding import Variables
from foretell.formula.levels import Levels, as_text, labels_of
from foretell.formula.rows import Rows
from foretell.formula.variables import Categorical
from foretell.tables.names import listing
from foretell.tables.reading import plain_spelling
from foretell.tables.table import Table


def encode(table: Table, keys: tuple[str, ...], levels: Levels, *, all_new: bool = False) -> Ints:
    """Return each row's code: -1 if missing, and from len(levels) up one for each label that is not known."""
    # A few new rows may all look like numbers or dates, though the model knows such labels as text.
    is_text = len(keys) == 1 and levels.labels.dtype == object
    labels = table.column(keys[0]).as_written.labels if is_text else labels_of(table, keys)
    codes = np.full(len(labels.distinct), -1) if all_new else levels.match(labels.distinct)
    (unseen,) = (codes < 0).nonzero()
    codes[unseen] = len(levels) + np.arange(len(unseen))
    return labels.codes if (codes == np.arange(len(codes))).all() else np.concatenate([codes, [-1]])[labels.codes]


def encode_variables(table: Table, variables: Variables) -> dict[str, Ints]:
    categorical = ((name, variable) for name, variable in variables.items() if isinstance(variable, Categorical))
    return {name: encode(table, (variable.column,), variable.levels) for name, variable in categorical}


def refuse_unseen_categories(rows: Rows, variables: Variables) -> None:
    for name, variable in variables.items():
        if isinstance(variable, Categorical):
            refuse_unseen(rows, variable.column, rows.codes[name], variable.levels)


def refuse_unseen(rows: Rows, column: str, codes: Ints, levels: Levels) -> None:
    """`codes` are for the whole table."""
    is_unseen = codes[rows.index] >= len(levels)
    if is_unseen.any():
        known = listing(list(map(as_text, levels.labels)))
        cure = f"correct it, fit afresh on rows that have it, or use (1 | {column}), which allows new labels"
        rows.refuse(column, is_unseen, f", which the model was not fitted to (it knows {known}); {cure}")


def refuse_respelled(rows: Rows, column: str, codes: Ints, levels: Levels) -> None:
    """In a file, `north` is likelier a slip for the known group `North` than a new group."""
    is_unseen = codes[rows.index] >= len(levels)
    if levels.labels.dtype != object or not rows.table.column(column).is_typed_by_hand or not is_unseen.any():
        return
    known = plain_spelling(pl.Series(levels.labels.tolist(), dtype=pl.String)).implode()
    labels = plain_spelling(rows.table.column(column).series.cast(pl.String)[rows.index])
    is_respelled = is_unseen & labels.is_in(known).to_numpy()
    rows.refuse(column, is_respelled, ", which is nearly the label of a known group; spell them alike")


def refuse_respelled_groups(rows: Rows, groupings: list[tuple[tuple[str, ...], Levels]]) -> None:
    """The same for rows that are added to a model, where the slip would split a group in two."""
    for keys, known in groupings:
        if len(keys) == 1 and rows.table.column(keys[0]).is_typed_by_hand:
            refuse_respelled(rows, keys[0], encode(rows.table, keys, known), known)
