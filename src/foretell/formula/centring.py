"""Centre numeric variables before they are multiplied, wherever the model stays the same, and undo it.

Expanding (x - m)·w gives x·w and w, so x may be centred in a piece if the model also spans that piece without x.
Raw and centred columns are both sums of atoms (see `coding`), and comparing the sums gives the change of basis.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from foretell.arrays import Floats
from foretell.formula.coding import Part, Piece, Variables, part_width, width
from foretell.formula.variables import Numeric

# A variable and its power; the contrasts of a categorical variable have the power 1.
type Atom = frozenset[tuple[str, int]]


def _root(part: Part, variables: Variables) -> tuple[str, int]:
    variable = variables[part.variable]
    return (variable.root, variable.power) if isinstance(variable, Numeric) else (part.variable, 1)


def _expansion(piece: Piece, variables: Variables) -> Iterator[tuple[Atom, tuple[int, ...]]]:
    """Yield each atom in a piece, with the power that it takes of each part."""
    roots = [_root(part, variables) for part in piece]
    ranges = [
        range(power + 1) if part.coding in ("dummies", "centred") else (power,)
        for part, (_, power) in zip(piece, roots, strict=True)
    ]
    for powers in product(*ranges):
        yield frozenset((root, power) for (root, _), power in zip(roots, powers, strict=True) if power), powers


def centre_pieces(pieces: Sequence[Piece], variables: Variables) -> tuple[Piece, ...]:
    spanned = {atom for piece in pieces for atom, _ in _expansion(piece, variables)}

    def centred(piece: Piece) -> Piece:
        for at, part in enumerate(piece):
            if part.coding == "raw":
                trial = (*piece[:at], Part(part.variable, "centred"), *piece[at + 1 :])
                if all(atom in spanned for atom, _ in _expansion(trial, variables)):
                    piece = trial
        return piece

    return tuple(map(centred, pieces))


def _share(part: Part, power: int, variables: Variables) -> Floats:
    """The part's columns (across) in terms of the columns (down) of this power of its variable."""
    variable, size = variables[part.variable], part_width(part, variables)
    if part.coding == "dummies":
        # The baseline's dummy is one minus all the contrasts.
        return np.hstack([-np.ones((size - 1, 1)), np.eye(size - 1)]) if power else np.eye(1, size)
    if isinstance(variable, Numeric) and power < variable.power:
        return math.comb(variable.power, power) * (-variable.centre[None, :]) ** (variable.power - power)
    return np.eye(size)


def _in_atoms(pieces: Sequence[Piece], variables: Variables, starts: dict[Atom, int]) -> Floats:
    """Return the matrix whose column j expands column j of the design. `starts` gains each atom's first row."""
    size = sum(width(piece, variables) for piece in pieces)
    matrix, left, top = np.zeros((size, size)), 0, 0
    for piece in pieces:
        count = width(piece, variables)
        for atom, powers in _expansion(piece, variables):
            block = _atom_block(piece, powers, variables) if piece else np.ones((1, 1))
            if atom not in starts:
                starts[atom], top = top, top + len(block)
            matrix[starts[atom] : starts[atom] + len(block), left : left + count] = block
        left += count
    return matrix


def _atom_block(piece: Piece, powers: tuple[int, ...], variables: Variables) -> Floats:
    if len(piece) == 1:
        return _share(piece[0], powers[0], variables)
    picks = np.indices([part_width(part, variables) for part in reversed(piece)])[::-1]
    block = np.ones((1, picks[0].size))
    # An atom orders its own columns by its variables' names, whichever piece it is reached from.
    for at in sorted(range(len(piece)), key=lambda at: _root(piece[at], variables)):
        share = _share(piece[at], powers[at], variables)[:, picks[at].ravel()]
        block = (block[:, None] * share).reshape(len(block) * len(share), block.shape[1])
    return block


def change_of_basis(pieces: Sequence[Piece], variables: Variables) -> tuple[Floats, Floats | None]:
    """Return the matrix that takes centred coefficients to raw ones, and the coefficients of 1 if it is spanned."""
    starts: dict[Atom, int] = {}
    raw = [tuple(Part(p.variable, "raw") if p.coding == "centred" else p for p in piece) for piece in pieces]
    from_raw = _in_atoms(raw, variables, starts)
    to_raw = _in_atoms(pieces, variables, starts)
    one = (np.arange(len(to_raw)) == starts.get(frozenset(), -1)).astype(float)
    if not np.count_nonzero(from_raw) == np.trace(from_raw) == len(from_raw):
        # The inverse has whole entries, so rounding makes it exact.
        inverse = np.rint(np.linalg.inv(from_raw))
        to_raw, one = inverse @ to_raw, inverse @ one
    return to_raw, one if one.any() else None


def spreads(pieces: Sequence[Piece], variables: Variables) -> Floats:
    """1 for a dummy, NaN for a plain numeric column, and for a product that of its numeric variables' sds."""
    result = [np.empty(0)]
    for piece in pieces:
        spread = np.ones(1)
        for part in piece:
            variable = variables[part.variable]
            factor = np.ones(part_width(part, variables))
            if isinstance(variable, Numeric):
                is_plain = len(piece) == 1 and variable.power == 1
                factor = factor * np.nan if is_plain or variable.sd is None else variable.sd**variable.power
            spread = np.outer(factor, spread).ravel()
        result.append(spread)
    return np.concatenate(result)
