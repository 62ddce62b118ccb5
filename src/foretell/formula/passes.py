"""Learn from a source in bounded memory. Learners ask questions, and one pass answers a question from each."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from foretell.arrays import Floats
from foretell.errors import InputError
from foretell.formula.bases import Basis
from foretell.formula.rows import Rows
from foretell.formula.screening import Screen
from foretell.tables.base import Source
from foretell.tables.table import Table


@dataclass(frozen=True, slots=True)
class Question[S]:
    """`summarise` takes a batch's usable rows, of which there are some, and their weights."""

    summarise: Callable[[Rows, Floats], S]
    merge: Callable[[S, S], S]


type Learner[R] = Generator[Question[Any], Any, R]


def ask[S](summarise: Callable[[Rows, Floats], S], merge: Callable[[S, S], S]) -> Learner[S]:
    return (yield Question(summarise, merge))


def learn_together[K](
    learners: Mapping[K, Learner[Any]], source: Source, screen: Screen, bases: Mapping[str, Basis]
) -> dict[K, Any]:
    """Run the learners in step, and return what each found. They may add to `bases` between passes."""
    results: dict[K, Any] = dict.fromkeys(learners)
    answers = dict(results)
    while True:
        questions = {}
        for at, answer in answers.items():
            try:
                questions[at] = learners[at].send(answer)
            except StopIteration as finished:
                results[at] = finished.value
        if not questions:
            return results
        answers = dict(zip(questions, _one_pass(list(questions.values()), source, screen, bases), strict=True))


def _summarise(
    questions: list[Question[Any]], screen: Screen, bases: Mapping[str, Basis], table: Table
) -> list[Any] | None:
    screen.check_columns(table)
    rows, _ = screen.usable(Rows(table, slice(None), bases))
    if not len(rows):
        return None
    weights = rows.numbers(screen.freq_weights) if screen.freq_weights else np.broadcast_to(1.0, len(rows))
    return [question.summarise(rows, weights) for question in questions]


def _one_pass(questions: list[Question[Any]], source: Source, screen: Screen, bases: Mapping[str, Basis]) -> list[Any]:
    total = None
    for batch in source.map(partial(_summarise, questions, screen, bases), screen.columns):
        if total and batch:
            batch = [question.merge(*pair) for question, *pair in zip(questions, total, batch, strict=True)]
        total = batch or total
    if total is None:
        raise no_usable_rows(source, screen)
    return total


def no_usable_rows(source: Source, screen: Screen) -> InputError:
    if not source.height:
        return InputError("the table has no rows; give at least one")
    head = source.head(screen.columns)
    empty = [name for name in screen.columns if len(head) and not head.column(name).series.count()]
    cause = f"column {empty[0]!r} is empty" if empty else "each has a missing value, or a weight or exposure of 0"
    return InputError(f"no rows can be used: {cause}; fill the gaps, or leave such columns out of the formula")
