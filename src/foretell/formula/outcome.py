"""The left side of a formula: a number, or one of two labels."""

from dataclasses import dataclass
from operator import or_

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.errors import InputError
from foretell.formula.bases import Basis
from foretell.formula.basis_learning import learn_bases
from foretell.formula.expressions import Call, Expression, Name, label
from foretell.formula.levels import Levels
from foretell.formula.matching import encode
from foretell.formula.passes import Learner, ask
from foretell.formula.rows import Rows
from foretell.formula.survey import learn_levels
from foretell.tables.names import listing
from foretell.tables.reading import NO, YES
from foretell.tables.table import Table

_OPPOSITES = {"yes": "no", "true": "false", "y": "n", "t": "f"}


@dataclass(frozen=True, slots=True)
class Outcome:
    """`expression` is y itself, without an outer log. `levels` are a text outcome's non-event and event."""

    expression: Expression
    is_logged: bool
    event: str | None = None
    levels: Levels | None = None

    def codes(self, table: Table) -> Ints | None:
        return None if self.levels is None else encode(table, (label(self.expression),), self.levels)

    def values(self, rows: Rows, codes: Ints | None) -> Floats:
        if codes is None or self.levels is None:
            if self.is_logged:
                rows.evaluate(Call("log", self.expression))
            return rows.evaluate(self.expression)
        y = codes[rows.index].astype(float)
        rows.refuse(
            label(self.expression), y > 1, f", but the outcome is {listing(self.levels.labels.tolist())}; fix it"
        )
        return y


def is_labelled(expression: Expression, head: Table) -> bool:
    """Whether the outcome is text, other than numbers stored as text."""
    if not isinstance(expression, Name) or (column := head.column(expression.column)).is_numeric:
        return False
    return column.categorical or column.number_flaw is not None or not column.series.count()


def learn_outcome(expression: Expression, head: Rows, bases: dict[str, Basis]) -> Learner[Outcome]:
    """`head` holds the first usable rows. They spare most outcomes a pass."""
    name = label(expression)
    if is_labelled(expression, head.table):
        levels = _two_levels(name, (yield from learn_levels((name,), strict=False)).labels, head.table)
        return Outcome(expression, False, str(levels.labels[1]), levels)
    yield from learn_bases(expression, bases)
    if isinstance(expression, Call) and expression.function == "log":
        return Outcome(expression.argument, is_logged=True)
    if isinstance(expression, Name) and head.table.column(name).is_boolean:
        return Outcome(expression, False, "true")

    is_binary = "other" not in _kinds(expression, head)
    if is_binary:
        is_binary = (yield from ask(lambda rows, _: _kinds(expression, rows), or_)) == {"zero", "one"}
    return Outcome(expression, False, "1" if is_binary else None)


def _kinds(expression: Expression, rows: Rows) -> set[str]:
    y = rows.evaluate(expression)
    zeros, ones = np.count_nonzero(y == 0), np.count_nonzero(y == 1)
    return {kind for kind, count in (("zero", zeros), ("one", ones), ("other", len(y) - zeros - ones)) if count}


def _two_levels(name: str, labels: np.ndarray, head: Table) -> Levels:
    words = {str(label).strip().lower(): label for label in labels[:100]}
    yes, no = words.keys() & YES, words.keys() & NO
    if len(yes) <= 1 and len(no) <= 1 and len(yes) + len(no) == len(words) and labels.dtype == object:
        event = yes.pop() if yes else next(word for word, opposite in _OPPOSITES.items() if opposite in no)
        other = no.pop() if no else _OPPOSITES[event]
        return Levels(np.array([words.get(other, other), words.get(event, event)], dtype=object))
    if flaw := head.column(name).label_flaw:
        raise head.error(name, flaw)
    if len(labels) == 2:
        return Levels(labels[::-1] if str(labels[0]).lower() in ("yes", "true") else labels)
    flaw = head.column(name).number_flaw
    example = f", such as {flaw.value!r:.80} in {head.place(flaw.position)}" if flaw else ""
    raise InputError(
        f"the outcome {name!r} holds text{example}, with the labels {listing(labels.tolist(), 5)}; "
        "an outcome must be numbers, yes and no, or exactly two labels"
    )
