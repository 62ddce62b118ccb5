"""Learn each variable on the right side: its levels, or its basis and centre."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from foretell.formula.bases import Basis
from foretell.formula.basis_learning import learn_bases, values_of
from foretell.formula.expressions import Call, Chain, Expression, Name, Number
from foretell.formula.levels import Levels, labels_of
from foretell.formula.moments import learn_moments
from foretell.formula.parser import Formula
from foretell.formula.passes import Learner, ask
from foretell.formula.rows import Rows
from foretell.formula.terms import MAX_ORDER
from foretell.formula.variables import Categorical, Numeric
from foretell.tables.reading import plain_spelling
from foretell.tables.table import Table
from foretell.tables.text_column import first_repeat, respelling_complaint


def categorical_column(expression: Expression, head: Table) -> str | None:
    match expression:
        case Call("C", Name(column)):
            return column
        case Name(column) if not head.is_numeric(column):
            return column
    return None


def refuse_doubtful_labels(table: Table, column: str, *, is_grouping: bool) -> None:
    """Grouping by a column says that it holds labels, so then only their spelling is in doubt."""
    found = table.column(column)
    if flaw := found.label_flaw if is_grouping else found.category_flaw:
        raise table.error(column, flaw)


class _Seen(NamedTuple):
    levels: Levels
    is_typed_by_hand: bool
    batches: int = 1

    def merge(self, other: _Seen) -> _Seen:
        return _Seen(
            self.levels.union(other.levels), self.is_typed_by_hand and other.is_typed_by_hand, self.batches + 1
        )


def learn_levels(keys: tuple[str, ...], *, strict: bool = True, is_grouping: bool = True) -> Learner[Levels]:
    def present(rows: Rows, _: object) -> _Seen:
        for key in keys if strict else ():
            refuse_doubtful_labels(rows.table, key, is_grouping=is_grouping)
        labels = labels_of(rows.table, keys)
        occurs = slice(None) if len(rows) == len(rows.table) else np.flatnonzero(np.bincount(labels.codes[rows.index]))
        return _Seen(Levels(labels.distinct[occurs]), rows.table.column(keys[0]).is_typed_by_hand)

    seen = yield from ask(present, _Seen.merge)
    if strict and seen.is_typed_by_hand and seen.batches > 1 and len(keys) == 1 and seen.levels.labels.dtype == object:
        yield from _refuse_spellings_in_different_batches(keys[0], pl.Series(seen.levels.labels.tolist()))
    return seen.levels


def _refuse_spellings_in_different_batches(column: str, labels: pl.Series) -> Learner[None]:
    def find_row(rows: Rows, _: object) -> None:
        is_second = (rows.table.column(column).series[rows.index].cast(pl.String) == second).to_numpy()
        rows.refuse(column, is_second, respelling_complaint(first))

    if pair := first_repeat(labels, plain_spelling(labels)):
        first, second = pair
        yield from ask(find_row, lambda *_: None)


def learn_categorical(expression: Expression, column: str) -> Learner[Categorical]:
    return Categorical(
        column, (yield from learn_levels((column,), strict=isinstance(expression, Name), is_grouping=False))
    )


def learn_numeric(
    name: str, expression: Expression, head: Rows, bases: dict[str, Basis], *, is_exact: bool
) -> Learner[Numeric]:
    yield from learn_bases(expression, bases)
    if not is_exact and len(head):
        # One of the values themselves, so that a constant column becomes exactly zero.
        values = np.atleast_2d(head.evaluate(expression))
        return Numeric(expression, np.sort(values)[:, len(head) // 2].copy(), None, name)
    moments = yield from learn_moments(values_of(expression))
    sd = np.where(moments.sd > 0, moments.sd, np.where(moments.mean != 0, np.abs(moments.mean), 1))
    return Numeric(expression, moments.mean, sd, name)


def find_powers(formula: Formula, numeric: Mapping[str, Expression]) -> dict[str, tuple[str, int]]:
    """Find each `I(x ** k)` whose lower powers are all main effects too, so that together they make a polynomial."""
    names = {(name, 1): name for name, expression in numeric.items() if isinstance(expression, Name)}
    for name, expression in numeric.items():
        match expression:
            case Call("I", Chain(("**",), (Name(root), Number(int(power))))) if 2 <= power <= MAX_ORDER:
                names[root, power] = name
            case Call("I", Chain(("*",), (Name(root), Name(again)))) if root == again:
                names.setdefault((root, 2), name)
    main = {key for key, name in names.items() if (name,) in formula.terms}
    powers = {
        name: (root, power)
        for (root, power), name in names.items()
        if power > 1 and all((root, lower) in main for lower in range(1, power))
    }
    roots = {name: root for name, (root, _) in powers.items()}
    # In x:I(x ** 2) the powers would add up, so such a formula is taken as written.
    return powers if all(len({roots.get(name, name) for name in term}) == len(term) for term in formula.terms) else {}
