"""Parse what stands inside a function call: ordinary arithmetic on columns."""

import math
from collections.abc import Callable
from typing import Any

from foretell.formula.expressions import Call, Chain, Expression, Name, Negative, Number
from foretell.formula.tokens import Cursor, Token

MAX_DEGREE = 10
MAX_DF = 200

_INNER = ("I", "log", "log1p", "sqrt", "exp", "center", "scale")
_OUTER = ("C", "offset", "poly", "bs")  # these make a term, not a number
_SETTINGS = {"poly": ("degree", "raw"), "bs": ("df", "knots", "degree")}


def parse_sum(cursor: Cursor) -> Expression:
    return _chain(cursor, ("+", "-"), _product)


def _product(cursor: Cursor) -> Expression:
    return _chain(cursor, ("*", "/"), _signed)


def _chain(cursor: Cursor, signs: tuple[str, ...], operand: Callable[[Cursor], Expression]) -> Expression:
    operators, operands = [], [operand(cursor)]
    while operator := cursor.accept(*signs):
        operators.append(operator)
        operands.append(operand(cursor))
    return Chain(tuple(operators), tuple(operands)) if operators else operands[0]


def _signed(cursor: Cursor) -> Expression:
    if sign := cursor.accept("-", "+"):
        with cursor.nested():
            return Negative(_signed(cursor)) if sign == "-" else _signed(cursor)
    base = _atom(cursor)
    if not cursor.accept("**", "^"):
        return base
    with cursor.nested():
        return Chain(("**",), (base, _signed(cursor)))


def _atom(cursor: Cursor) -> Expression:
    if cursor.is_followed_by("("):
        if cursor.next.text in _OUTER:
            raise cursor.error(
                f"{cursor.next.text}() makes a term of its own; use it on the right, outside any function"
            )
        return parse_call(cursor)
    if cursor.next.kind in ("name", "quoted"):
        return Name(cursor.advance().text)
    if cursor.next.kind == "number":
        return Number(_number(cursor))
    if not cursor.accept("("):
        raise cursor.unexpected("a column or a number")
    with cursor.nested():
        inner = parse_sum(cursor)
    cursor.expect(")")
    return inner


def _number(cursor: Cursor) -> float:
    sign = -1 if cursor.accept("-") else 1
    if cursor.next.kind != "number" or not math.isfinite(float(cursor.next.text)):
        raise cursor.unexpected("a finite number", "write it in digits")
    text = cursor.advance().text
    return sign * (int(text) if text.isdigit() and len(text) < 16 else float(text))


def parse_call(cursor: Cursor) -> Call:
    name = cursor.advance()
    if name.text not in _INNER + _OUTER:
        known = ", ".join(_OUTER + _INNER)
        raise cursor.error(f"there is no function {name.text[:40]!r}; use one of {known}, or compute a column", name)
    cursor.expect("(")
    with cursor.nested():
        argument = parse_sum(cursor)
    written, settings = _settings(cursor, name.text)
    cursor.expect(")")
    if name.text == "C" and not isinstance(argument, Name):
        raise cursor.error("C() takes the name of one column; compute the categories as a column", name)
    if name.text == "bs":
        settings.setdefault("degree", 3)
    call = Call(name.text, argument, written, **settings)
    _check_size(cursor, name, call)
    return call


def _settings(cursor: Cursor, function: str) -> tuple[str, dict[str, Any]]:
    allowed, written = _SETTINGS.get(function, ()), ""
    settings: dict[str, Any] = {}
    while cursor.accept(","):
        is_named = cursor.is_followed_by("=")
        key = cursor.next.text if is_named else next((key for key in allowed if key not in settings), "")
        if key not in allowed or key in settings:
            options = f"one column and, once each, {', '.join(allowed)}" if allowed else "one argument"
            raise cursor.error(f"{function}() takes {options}; remove this one")
        if is_named:
            cursor.advance()
            cursor.expect("=")
        value = _setting(cursor, key)
        written += f", {key}={value}" if is_named else f", {value}"
        settings[key] = tuple(value) if isinstance(value, list) else value
    return written, settings


def _setting(cursor: Cursor, key: str) -> bool | int | list[float]:
    if key == "raw":
        if cursor.next.text not in ("True", "False", "TRUE", "FALSE"):
            raise cursor.unexpected("True or False", "write raw=True")
        return cursor.advance().text.startswith("T")
    if key == "knots":
        cursor.expect("[", "write the knots as in knots=[10, 20]")
        knots = [_number(cursor)]
        while cursor.accept(","):
            knots.append(_number(cursor))
        cursor.expect("]", "write the knots as in knots=[10, 20]")
        return knots
    token, most = cursor.next, MAX_DF if key == "df" else MAX_DEGREE
    if not isinstance(value := _number(cursor), int) or not 1 <= value <= most:
        raise cursor.error(f"{key} is {value}; give a whole number from 1 to {most}", token)
    return value


def _check_size(cursor: Cursor, name: Token, call: Call) -> None:
    if call.df is not None and call.knots is not None:
        raise cursor.error("bs() has both df and knots; give one of them", name)
    if call.df is not None and call.df < call.degree:
        raise cursor.error(f"bs() has df={call.df}, below its degree {call.degree}; raise df or lower degree", name)
    if call.knots and len(call.knots) + call.degree > MAX_DF:
        raise cursor.error(f"bs() would have over {MAX_DF} columns; give fewer knots", name)
