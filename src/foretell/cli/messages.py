"""One-line messages on standard error."""

import re
import sys

# The library's cures name Python's arguments.
_OPTIONS = {
    r"\bkeep_rows=True": "--keep-rows",
    r"pass them as previous": "give them with --previous FILE",
    r"^previous has": "--previous has",
    r'\b(family|method|effects)="(\w+)"': r"--\1 \2",
    r"\bwith forecast_check": "with check --time COLUMN",
}


def with_options(message: str) -> str:
    """Name the command's options in place of Python's arguments."""
    for argument, option in _OPTIONS.items():
        message = re.sub(argument, option, message)
    return message


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot break a line or steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    tell(f"warning: {with_options(str(message))}")
