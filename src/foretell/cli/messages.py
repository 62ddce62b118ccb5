"""One-line messages on standard error."""

import sys


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot break a line or steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    tell(f"warning: {message}")
