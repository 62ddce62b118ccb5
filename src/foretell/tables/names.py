"""Find a column by name, forgiving letter case and stray spaces."""

from collections.abc import Iterable, Sequence
from unicodedata import normalize

from foretell.errors import InputError


def folded(name: str) -> str:
    return " ".join(normalize("NFKC", name).split()).casefold()


def listing(items: Sequence[object], most: int = 12) -> str:
    """Show the first few items, for a message."""
    shown = ", ".join(map(repr, items[:most]))
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def candidates(name: str, columns: Sequence[str]) -> list[str]:
    """Return the columns that `name` could mean."""
    return [name] if name in columns else [column for column in columns if folded(column) == folded(name)]


def find(name: str, columns: Sequence[str], hint: str = "") -> str:
    """Return the one column that `name` means. `hint` ends the message if there is none."""
    if name in columns:
        return name
    match candidates(name, columns):
        case [column]:
            return column
        case []:
            raise _absent(name, columns, hint)
        case several:
            raise InputError(f"{name!r} could mean any of the columns {listing(several)}; spell it exactly")


def find_all(names: Iterable[str], columns: Sequence[str], hint: str = "") -> dict[str, str]:
    """Map each name to its column. Two names never share one: `x` cannot stand in for a missing `X`."""
    found = {name: find(name, columns, hint) for name in names}
    for name, column in found.items():
        if name != column and column in found:
            raise _absent(name, columns, hint)
    return found


def _absent(name: str, columns: Sequence[str], hint: str) -> InputError:
    from difflib import get_close_matches

    close = get_close_matches(name[:100], [column[:100] for column in columns], n=1)
    cure = f"did you mean {close[0]!r}?" if close else "add it or check the name."
    return InputError(f"the table has no column {name!r}; {cure} Its columns are {listing(columns) or 'none'}{hint}")


def unused(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Return `names`, with _2, _3, … added to those that are taken."""
    used, chosen = set(taken), []
    for name in names:
        choice, number = name, 1
        while choice in used:
            choice = f"{name}_{(number := number + 1)}"
        used.add(choice)
        chosen.append(choice)
    return chosen
