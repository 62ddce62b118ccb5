"""Arithmetic on columns, as a tree. Each node spells itself as formulaic does."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeGuard

from foretell.formula.tokens import NAME

type Expression = Name | Number | Negative | Chain | Call

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "**": 4}


@dataclass(frozen=True, slots=True)
class Name:
    column: str

    def __str__(self) -> str:
        return self.column if NAME.fullmatch(self.column) else f"`{self.column}`"


@dataclass(frozen=True, slots=True)
class Number:
    value: float

    def __str__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True, slots=True)
class Negative:
    operand: Expression

    def __str__(self) -> str:
        return "-" + _bracketed(self.operand, 3)


@dataclass(frozen=True, slots=True)
class Chain:
    """Operands joined from the left by operators of one precedence. A long sum is wide, not deep."""

    operators: tuple[str, ...]
    operands: tuple[Expression, ...]

    def __str__(self) -> str:
        level = _precedence(self)
        first, rest = (5, 4) if self.operators[0] == "**" else (level, level + 1)
        steps = zip(self.operators, self.operands[1:], strict=True)
        return _bracketed(self.operands[0], first) + "".join(
            f" {sign} {_bracketed(item, rest)}" for sign, item in steps
        )


@dataclass(frozen=True, slots=True)
class Call:
    """A function of one argument. The remaining fields are the settings of `poly` and `bs`."""

    function: str
    argument: Expression
    written_settings: str = ""
    degree: int = 1
    df: int | None = None
    knots: tuple[float, ...] | None = None
    raw: bool = False

    def __str__(self) -> str:
        return f"{self.function}({self.argument}{self.written_settings})"


def _precedence(expression: Expression) -> int:
    if isinstance(expression, Chain):
        return _PRECEDENCE[expression.operators[0]]
    return 3 if isinstance(expression, Negative) else 5


def _bracketed(expression: Expression, least: int) -> str:
    return f"({expression})" if _precedence(expression) < least else str(expression)


def label(expression: Expression) -> str:
    """Name an expression in a coefficient's name, where a bare column needs no backquotes."""
    return expression.column if isinstance(expression, Name) else str(expression)


def is_wide(expression: Expression) -> TypeGuard[Call]:
    """Whether the expression is a basis, which may make several columns."""
    return isinstance(expression, Call) and expression.function in ("poly", "bs")


def walk(expression: Expression) -> Iterator[Expression]:
    """Yield every node, inner ones first."""
    match expression:
        case Negative(inner) | Call(_, inner):
            yield from walk(inner)
        case Chain(_, operands):
            for operand in operands:
                yield from walk(operand)
    yield expression


def columns_of(*expressions: Expression) -> tuple[str, ...]:
    return tuple({node.column: None for item in expressions for node in walk(item) if isinstance(node, Name)})
