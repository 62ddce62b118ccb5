"""Learn the parts of a design from a source, in as few passes as the formula allows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import or_
from typing import TYPE_CHECKING, Any

import numpy as np

from foretell.errors import InputError
from foretell.formula import survey
from foretell.formula.bases import Basis
from foretell.formula.basis_learning import learn_bases
from foretell.formula.centring import centre_pieces
from foretell.formula.coding import code_terms
from foretell.formula.expressions import Expression, Name, columns_of
from foretell.formula.grouping import by_factor, learn_factor
from foretell.formula.matching import encode_variables, refuse_unseen_categories
from foretell.formula.outcome import is_labelled, learn_outcome
from foretell.formula.parser import Formula, parse
from foretell.formula.passes import Learner, ask, learn_together
from foretell.formula.rows import Rows
from foretell.formula.screening import Screen
from foretell.formula.variables import Numeric, Variable
from foretell.tables.base import HEAD_ROWS, Source
from foretell.tables.names import find_all
from foretell.tables.table import Table

if TYPE_CHECKING:
    from foretell.formula.design import Design


@dataclass(frozen=True, slots=True)
class Roles:
    trials: str | None
    exposure: str | None
    freq_weights: str | None
    by: str | None

    def __post_init__(self) -> None:
        for role in self.__slots__:
            if not isinstance(value := getattr(self, role), str | None):
                raise InputError(f"{role} is a {type(value).__name__}; put it in the table and give the column's name")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.trials, self.exposure, self.freq_weights, self.by) if name is not None)


def _keys(formula: Formula) -> tuple[str, ...]:
    return tuple(key for group in formula.groups for key in group.keys)


def _bind(text: str, source: Source, roles: Roles) -> Formula:
    """Parse, check that every column exists, and let `.` stand for the columns that have no other job."""
    formula = parse(text)
    reserved = (*columns_of(formula.outcome, *formula.offsets), *_keys(formula), *roles.columns)
    found = find_all((*reserved, *columns_of(*formula.variables.values())), source.columns)
    if not formula.has_dot:
        return formula
    spelled, taken = {column: name for name, column in found.items()}, {found[name] for name in reserved}
    return parse(text, [spelled.get(column, column) for column in source.columns if column not in taken])


def _used_variables(formula: Formula) -> dict[str, Expression]:
    terms = (*formula.terms, *(term for group in formula.groups for term in group.effects))
    used = {name: formula.variables[name] for term in terms for name in term}
    if isinstance(formula.outcome, Name) and formula.outcome.column in columns_of(*used.values()):
        raise InputError(f"the outcome {formula.outcome.column!r} is also among the predictors; remove it there")
    return used


def _screen(
    formula: Formula, numeric: Mapping[str, Expression], labelled: list[str], roles: Roles, head: Table
) -> Screen:
    outcome, is_text = columns_of(formula.outcome), is_labelled(formula.outcome, head)
    counts = () if is_text else outcome
    sizes = replace(roles, by=None).columns
    numbers = tuple(dict.fromkeys((*counts, *columns_of(*numeric.values(), *formula.offsets), *sizes)))
    labels = dict.fromkeys((*(outcome if is_text else ()), *labelled, *_keys(formula), *filter(None, [roles.by])))
    dates = tuple(name for name in numbers if head.column(name).is_date)
    return Screen(numbers, tuple(labels), dates, roles.trials, roles.exposure, roles.freq_weights, counts)


def _numeric_learners(
    formula: Formula, numeric: Mapping[str, Expression], head: Rows, bases: dict[str, Basis]
) -> tuple[dict[str, Learner[Variable]], dict[str, tuple[str, int]]]:
    powers = survey.find_powers(formula, numeric)
    exact = {name for term in formula.terms if len(term) > 1 for name in term} | {root for root, _ in powers.values()}
    learners: dict[str, Learner[Variable]] = {
        name: survey.learn_numeric(name, expression, head, bases, is_exact=name in exact)
        for name, expression in numeric.items()
        if name not in powers
    }
    return learners, powers


def learn_fields(text: str, source: Source, roles: Roles, *, with_by_levels: bool = True) -> dict[str, Any]:
    """Return the fields of a Design."""
    formula = _bind(text, source, roles)
    used = _used_variables(formula)
    predictors = tuple(dict.fromkeys((*columns_of(*used.values(), *formula.offsets), *_keys(formula))))
    first = source.head((*columns_of(formula.outcome), *predictors, *roles.columns))
    labelled = {name: column for name, item in used.items() if (column := survey.categorical_column(item, first))}
    numeric = {name: expression for name, expression in used.items() if name not in labelled}
    screen = _screen(formula, numeric, list(labelled.values()), roles, first)
    screen.check_columns(first)
    bases: dict[str, Basis] = {}
    head, _ = screen.usable(Rows(first, slice(0, HEAD_ROWS), bases))

    learners, powers = _numeric_learners(formula, numeric, head, bases)
    learners |= {name: survey.learn_categorical(used[name], column) for name, column in labelled.items()}
    groups = by_factor(formula.groups)
    by_keys = [(roles.by,)] if roles.by is not None and with_by_levels else []
    found = iter(
        learn_together(
            [
                learn_outcome(formula.outcome, head, bases),
                *learners.values(),
                *map(survey.learn_levels, [*groups, *by_keys]),
                *(learn_bases(offset, bases) for offset in formula.offsets),
                *([] if len(head) else [ask(lambda *_: True, or_)]),  # only a pass can tell if any row is usable
            ],
            source,
            screen,
            bases,
        )
    )
    response, variables = next(found), {name: next(found) for name in learners}
    for name, (root, power) in powers.items():
        variables[name] = Numeric(used[name], variables[root].centre, variables[root].sd, root, power)
    pieces = centre_pieces(code_terms(formula.terms, variables), variables)
    factor_learners = [learn_factor(terms, next(found), variables) for terms in groups.values()]
    return {
        "text": text,
        "response": response,
        "predictors": predictors,
        "by": roles.by,
        "by_known": next(found) if by_keys else None,
        "screen": screen,
        "variables": variables,
        "bases": bases,
        "pieces": pieces,
        "offsets": formula.offsets,
        "factors": tuple(learn_together(factor_learners, source, screen, bases)),
    }


def learn_new_levels(design: Design, source: Source) -> list[np.ndarray]:
    """Return the labels in `source` for `by` and then for each grouping factor. Refuse a new fixed category."""

    def check_categories(rows: Rows, _: object) -> bool:
        refuse_unseen_categories(replace(rows, codes=encode_variables(rows.table, design.variables)), design.variables)
        return True

    keys: list[tuple[str, ...]] = [(design.by,)] if design.by is not None else []
    keys += [factor.keys for factor in design.factors]
    learners: list[Learner[Any]] = [ask(check_categories, or_), *map(survey.learn_levels, keys)]
    labels = [levels.labels for levels in learn_together(learners, source, design.screen, design.bases)[1:]]
    return labels if design.by is not None else [np.empty(0), *labels]
