"""Cut a formula into tokens and walk along them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from foretell.errors import InputError

MAX_CHARACTERS = 10_000
MAX_DEPTH = 50

# Combining marks are not "word" characters, yet many scripts cannot spell a word without them.
NAME = re.compile(r"[^\W\d][\w.\u0300-\u036f\u0900-\u0eff]*")
_TOKEN = re.compile(
    rf"(?P<name>{NAME.pattern})|`(?P<quoted>[^`]+)`"
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    r"|(?P<symbol>\*\*|\|\||[-+*/:^~|(),=.\[\]])|(?P<other>\S)"
)
QUOTING = "put a column name with spaces or signs in backquotes, as in `unit price`"


class Token(NamedTuple):
    kind: str
    text: str
    start: int


class Cursor:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"the formula has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}; use '.'")
        self._text = text
        self._tokens = [
            Token(kind := found.lastgroup or "", found[kind], found.start()) for found in _TOKEN.finditer(text)
        ]
        self._tokens.append(Token("end", "", len(text)))
        self._at = 0
        self._depth = 0

    @property
    def next(self) -> Token:
        return self._tokens[self._at]

    def is_followed_by(self, symbol: str) -> bool:
        return self.next.kind == "name" and self._tokens[self._at + 1][:2] == ("symbol", symbol)

    def advance(self) -> Token:
        token = self.next
        self._at += token.kind != "end"
        return token

    def accept(self, *symbols: str) -> str | None:
        return self.advance().text if self.next.kind == "symbol" and self.next.text in symbols else None

    def expect(self, symbol: str, cure: str = QUOTING) -> None:
        if not self.accept(symbol):
            raise self.unexpected(repr(symbol), cure)

    def error(self, problem: str, token: Token | None = None) -> InputError:
        start = (token or self.next).start
        excerpt = self._text[max(start - 30, 0) : start + 30]
        return InputError(f"in the formula at character {start + 1} ({excerpt!r}): {problem}")

    def unexpected(self, wanted: str, cure: str = QUOTING) -> InputError:
        if self.next.kind == "end":
            return self.error(f"it ends where {wanted} should come; complete it, as in 'y ~ x + (1 | group)'")
        return self.error(f"found {self.next.text[:40]!r} where {wanted} should come; {cure}")

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self.error(f"it is nested over {MAX_DEPTH} deep; compute that part as a column")
        yield
        self._depth -= 1
