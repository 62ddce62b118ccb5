"""Grouping factors: their labels, and the effects that each group has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foretell.arrays import Floats
from foretell.errors import InputError
from foretell.formula.coding import Piece, Variables, code_terms, column_names
from foretell.formula.levels import Levels
from foretell.formula.matching import encode_variables
from foretell.formula.matrix import Matrix
from foretell.formula.moments import learn_moments
from foretell.formula.passes import Learner
from foretell.formula.rows import Rows
from foretell.formula.terms import MAX_EFFECTS, GroupTerm


@dataclass(frozen=True, slots=True)
class GroupingFactor:
    """`columns` name the effects; each of `terms` lists effects that are correlated; `means` and `sds` describe z."""

    keys: tuple[str, ...]
    known: Levels
    pieces: tuple[Piece, ...]
    columns: tuple[str, ...]
    terms: tuple[tuple[int, ...], ...]
    means: Floats
    sds: Floats

    @property
    def name(self) -> str:
        return ":".join(self.keys)

    @property
    def levels(self) -> np.ndarray:
        return self.known.labels


def by_factor(groups: Sequence[GroupTerm]) -> dict[tuple[str, ...], list[GroupTerm]]:
    merged: dict[frozenset[str], list[GroupTerm]] = {}
    for group in groups:
        merged.setdefault(frozenset(group.keys), []).append(group)
    return {terms[0].keys: terms for terms in merged.values()}


def learn_factor(groups: Sequence[GroupTerm], known: Levels, variables: Variables) -> Learner[GroupingFactor]:
    keys = groups[0].keys
    pieces: list[Piece] = []
    columns: list[str] = []
    terms: list[tuple[int, ...]] = []
    for group in groups:
        own = code_terms(group.effects, variables)
        names = column_names(own, variables)
        _check_effects(":".join(keys), columns, names)
        positions = range(len(columns), len(columns) + len(names))
        terms += [tuple(positions)] if group.correlated else [(position,) for position in positions]
        pieces += own
        columns += names
    means, sds = np.ones(1), np.zeros(1)
    if pieces != [()]:
        moments = yield from learn_moments(lambda rows: _effects(rows, pieces, variables).T)
        means, sds = moments.mean, moments.sd
    return GroupingFactor(keys, known, tuple(pieces), tuple(columns), tuple(filter(None, terms)), means, sds)


def _check_effects(factor: str, earlier: list[str], names: Sequence[str]) -> None:
    if repeated := [name for name in names if name in earlier]:
        raise InputError(
            f"the effect {repeated[0]!r} is in two terms for {factor!r}; keep it in one, "
            f"as in (1 | {factor}) + (0 + x | {factor})"
        )
    if (count := len(earlier) + len(names)) > MAX_EFFECTS:
        raise InputError(f"each {factor!r} would have {count} effects, over the limit of {MAX_EFFECTS}; use (1 | a:b)")


def _effects(rows: Rows, pieces: Sequence[Piece], variables: Variables) -> Floats:
    codes = encode_variables(rows.table, variables_in(pieces, variables))
    return Matrix(pieces, variables).build(replace(rows, codes=codes)).whole


def variables_in(pieces: Sequence[Piece], variables: Variables) -> Variables:
    return {part.variable: variables[part.variable] for piece in pieces for part in piece}
