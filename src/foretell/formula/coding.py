"""Choose the columns of each term so that none is redundant, and name them.

What a term spans is a sum of atoms: its numeric variables times the contrasts of a subset of its categorical ones.
A term contributes the atoms that earlier terms lack. Two atoms that differ by one variable's contrasts merge into that
variable's full set of dummies. This is the scheme of patsy and formulaic.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from foretell.errors import InputError
from foretell.formula.terms import MAX_COLUMNS, Term
from foretell.formula.variables import Categorical, Numeric, Variable

type Variables = Mapping[str, Variable]


@dataclass(frozen=True, slots=True)
class Part:
    variable: str
    coding: Literal["contrasts", "dummies", "raw", "centred"]


type Piece = tuple[Part, ...]
"""Adjacent columns: every product of one column from each part, the first part varying fastest."""


def code_terms(terms: Sequence[Term], variables: Variables) -> tuple[Piece, ...]:
    spanned: set[frozenset[Part]] = set()
    pieces: list[Piece] = []
    for term in terms:
        atoms = [atom for atom in _atoms(term, variables) if frozenset(atom) not in spanned]
        spanned.update(map(frozenset, atoms))
        _refuse_width(len(spanned), term)
        pieces += _merged(atoms)
    widths = [width(piece, variables) for piece in pieces]
    if widths:
        _refuse_width(sum(widths), tuple(part.variable for part in pieces[widths.index(max(widths))]))
    return tuple(pieces)


def _refuse_width(total: int, term: Term) -> None:
    if total > MAX_COLUMNS:
        raise InputError(
            f"the design has at least {total:,} columns, over the limit of {MAX_COLUMNS:,}; use fewer terms, "
            f"or for categories with many levels a grouping term such as (1 | {':'.join(term)})"
        )


def _atoms(term: Term, variables: Variables) -> Iterator[Piece]:
    choices = [
        (Part(name, "contrasts"), None) if isinstance(variables[name], Categorical) else (Part(name, "raw"),)
        for name in term
    ]
    return (tuple(filter(None, choice)) for choice in product(*choices))


def _merged(atoms: list[Piece]) -> list[Piece]:
    done: list[Piece] = []
    waiting = sorted(atoms, key=len)
    while waiting:
        piece = waiting.pop(0)
        smaller = {
            tuple(other for other in piece if other != part): part for part in piece if part.coding == "contrasts"
        }
        partner = next((earlier for earlier in done if earlier in smaller), None)
        if partner is None:
            done.append(piece)
            continue
        done.remove(partner)
        whole = tuple(Part(part.variable, "dummies") if part == smaller[partner] else part for part in piece)
        done, waiting = [], sorted([*done, whole], key=len) + waiting
    return done


def part_width(part: Part, variables: Variables) -> int:
    variable = variables[part.variable]
    return (
        len(variable.centre) if isinstance(variable, Numeric) else len(variable.levels) - (part.coding == "contrasts")
    )


def width(piece: Piece, variables: Variables) -> int:
    return math.prod(part_width(part, variables) for part in piece)


def _part_names(part: Part, variable: Variable) -> list[str]:
    if isinstance(variable, Numeric):
        return [part.variable + suffix for suffix in variable.suffixes()]
    if part.coding == "dummies":
        return [f"{part.variable}[{level}]" for level in variable.levels.labels]
    return [f"{part.variable}[T.{level}]" for level in variable.levels.labels[1:]]


def column_names(pieces: Sequence[Piece], variables: Variables) -> tuple[str, ...]:
    names = []
    for piece in pieces:
        parts = [_part_names(part, variables[part.variable]) for part in reversed(piece)]
        names += [":".join(reversed(combination)) or "Intercept" for combination in product(*parts)]
    if len(set(names)) < len(names):
        repeated = next(name for at, name in enumerate(names) if name in names[:at])
        raise InputError(f"two coefficients would be named {repeated!r}; rename the column")
    return tuple(names)
