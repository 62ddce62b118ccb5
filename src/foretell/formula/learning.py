"""Learn the parts of a design from a source, in as few passes as the formula allows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import or_
from typing import TYPE_CHECKING, Any

from foretell.errors import InputError
from foretell.formula import survey
from foretell.formula.bases import Basis
from foretell.formula.basis_learning import learn_bases
from foretell.formula.centring import centre_pieces
from foretell.formula.coding import code_terms
from foretell.formula.expressions import Expression, Name, columns_of
from foretell.formula.grouping import by_factor, learn_factor
from foretell.formula.levels import Levels
from foretell.formula.matching import encode_variables, refuse_respelled_groups, refuse_unseen_categories
from foretell.formula.outcome import Outcome, is_labelled, learn_outcome
from foretell.formula.parser import Formula, parse
from foretell.formula.passes import Learner, ask, learn_together
from foretell.formula.rows import Rows
from foretell.formula.screening import Screen
from foretell.formula.variables import Variable
from foretell.tables.base import HEAD_ROWS, Source
from foretell.tables.names import find_all
from foretell.tables.table import Table

if TYPE_CHECKING:
    from foretell.formula.design import Design

type Keys = tuple[str, ...]
type Powers = Mapping[str, tuple[str, int]]


@dataclass(frozen=True, slots=True)
class Roles:
    trials: str | None = None
    exposure: str | None = None
    freq_weights: str | None = None
    by: str | None = None

    def __post_init__(self) -> None:
        for role in self.__slots__:
            if not isinstance(value := getattr(self, role), str | None):
                raise InputError(
                    f"{role} has type {type(value).__name__}; put it in the table and give the column's name"
                )

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.trials, self.exposure, self.freq_weights, self.by) if name is not None)


def _keys(formula: Formula) -> tuple[str, ...]:
    return tuple(key for group in formula.groups for key in group.keys)


def _bind(text: str, source: Source, roles: Roles) -> Formula:
    """Parse, check that every column exists, and let `.` stand for the columns that have no other job."""
    formula = parse(text)
    reserved = (*columns_of(formula.outcome, *formula.offsets), *_keys(formula), *roles.columns)
    found = find_all((*reserved, *columns_of(*formula.variables.values())), source.columns, source.hint)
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


def _screen(formula: Formula, labelled: Mapping[str, str], roles: Roles, head: Table) -> Screen:
    numeric = [expression for name, expression in _used_variables(formula).items() if name not in labelled]
    outcome, is_text = columns_of(formula.outcome), is_labelled(formula.outcome, head)
    counts = () if is_text else outcome
    sizes = replace(roles, by=None).columns
    numbers = tuple(dict.fromkeys((*counts, *columns_of(*numeric, *formula.offsets), *sizes)))
    labels = dict.fromkeys(
        (*(outcome if is_text else ()), *labelled.values(), *_keys(formula), *filter(None, [roles.by]))
    )
    dates = tuple(name for name in numbers if head.column(name).is_date)
    return Screen(numbers, tuple(labels), dates, roles.trials, roles.exposure, roles.freq_weights, counts)


def _variable_learners(
    formula: Formula, labelled: Mapping[str, str], powers: Powers, head: Rows, bases: dict[str, Basis]
) -> dict[str, Learner[Variable]]:
    exact = {name for term in formula.terms if len(term) > 1 for name in term} | {root for root, _ in powers.values()}
    return {
        name: survey.learn_categorical(expression, labelled[name])
        if name in labelled
        else survey.learn_numeric(name, expression, head, bases, is_exact=name in exact)
        for name, expression in _used_variables(formula).items()
        if name not in powers
    }


def _learn_sides(
    formula: Formula, labelled: Mapping[str, str], groupings: list[Keys], source: Source, screen: Screen, first: Table
) -> tuple[Outcome, dict[str, Variable], dict[str, Basis], dict[Keys, Levels]]:
    """Learn the outcome, the variables, their bases and the groups' labels, all in the same passes."""
    bases: dict[str, Basis] = {}
    head, _ = screen.usable(Rows(first, slice(0, HEAD_ROWS), bases))
    powers = survey.find_powers(
        formula, {name: e for name, e in _used_variables(formula).items() if name not in labelled}
    )
    of_variables = _variable_learners(formula, labelled, powers, head, bases)
    learners: dict[object, Learner[Any]] = {Outcome: learn_outcome(formula.outcome, head, bases)}
    learners.update(of_variables.items())
    learners.update((keys, survey.learn_levels(keys)) for keys in groupings)
    learners.update((offset, learn_bases(offset, bases)) for offset in formula.offsets)
    if not len(head):
        learners[Screen] = ask(lambda *_: True, or_)  # Only a pass can tell whether any row is usable.
    found = learn_together(learners, source, screen, bases)
    variables = {name: found[name] for name in of_variables}
    for name, (root, power) in powers.items():
        variables[name] = replace(variables[root], expression=formula.variables[name], power=power)
    return found[Outcome], variables, bases, {keys: found[keys] for keys in groupings}


def learn_fields(text: str, source: Source, roles: Roles, *, with_by_levels: bool = True) -> dict[str, Any]:
    """Return the fields of a Design."""
    formula = _bind(text, source, roles)
    used, groups = _used_variables(formula), by_factor(formula.groups)
    predictors = tuple(dict.fromkeys((*columns_of(*used.values(), *formula.offsets), *_keys(formula))))
    first = source.head((*columns_of(formula.outcome), *predictors, *roles.columns))
    labelled = {name: column for name, item in used.items() if (column := survey.categorical_column(item, first))}
    screen = _screen(formula, labelled, roles, first)
    screen.check_columns(first)
    by = [(roles.by,)] if roles.by is not None and with_by_levels else []
    response, variables, bases, levels = _learn_sides(formula, labelled, [*groups, *by], source, screen, first)
    pieces = centre_pieces(code_terms(formula.terms, variables), variables)
    factors = {keys: learn_factor(terms, levels[keys], variables) for keys, terms in groups.items()}
    return {
        "text": text,
        "response": response,
        "predictors": predictors,
        "by": roles.by,
        "by_known": levels[by[0]] if by else None,
        "screen": screen,
        "variables": variables,
        "bases": bases,
        "pieces": pieces,
        "offsets": formula.offsets,
        "factors": tuple(learn_together(factors, source, screen, bases).values()),
    }


def learn_new_levels(design: Design, source: Source) -> dict[Keys, Levels]:
    """Return the labels in `source` for `by` and for each grouping factor. Refuse a new fixed category."""

    def check_categories(rows: Rows, _: object) -> bool:
        refuse_unseen_categories(replace(rows, codes=encode_variables(rows.table, design.variables)), design.variables)
        refuse_respelled_groups(rows, design.groupings)
        return True

    learners: dict[Keys, Learner[Any]] = {keys: survey.learn_levels(keys) for keys, _ in design.groupings}
    return learn_together(learners | {(): ask(check_categories, or_)}, source, design.screen, design.bases)
