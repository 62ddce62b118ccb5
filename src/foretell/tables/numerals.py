"""Numbers as people type them: 1,234.5 and 1.234,5 and 1 234 and $12 and 15% and (30)."""

from typing import Literal

import polars as pl

type Mark = Literal[".", ","]

CURRENCY_NAMES = r"US\$|R\$|EUR|USD|GBP|CHF"
_CURRENCY = rf"\p{{Sc}}|{CURRENCY_NAMES}"
# Leading zeros, and more digits than a float keeps, belong to identifiers.
IDENTIFIER = r"^0[0-9]+$|^[0-9]{16,}$"
# A fraction among the first cells spares a long column its second reading.
_GLANCE = 1000


def _grammar(decimal: Mark) -> str:
    separator = "[ '’" + ("," if decimal == "." else ".") + "]"
    whole = (
        rf"[1-9][0-9]{{0,2}}({separator}[0-9]{{3}})+|[1-9][0-9]?({separator}[0-9]{{2}})+{separator}[0-9]{{3}}|[0-9]*"
    )
    return rf"^[+-]?({whole})([{decimal}][0-9]*)?([eE][+-]?[0-9]+)?$"


def parse_plain(cells: pl.Series) -> pl.Series:
    """Read numbers written as a program writes them, as integers if all are. Other cells become null."""
    numbers = cells.cast(pl.Float64, strict=False)
    if len(cells) > _GLANCE and parse_plain(cells.head(_GLANCE)).dtype.is_float():
        return numbers
    integers = cells.cast(pl.Int64, strict=False)
    return integers if integers.null_count() == numbers.null_count() else numbers


def parse_numerals(cells: pl.Series, decimal: Mark) -> pl.Series:
    """Read numbers in any usual spelling with this decimal mark. Other cells become null.

    >>> parse_numerals(pl.Series(["1.234,5", "(30 €)", "15%", "1.5"]), ",").to_list()
    [1234.5, -30.0, 0.15, None]
    """
    if decimal == "." and (plain := parse_plain(cells)).null_count() == cells.null_count():
        return plain
    bare = (
        cells.str.replace_all(r"\s", " ")
        .str.replace("^–", "-")
        .str.replace(rf" ?({_CURRENCY}) ?", "")
        .str.replace(r"^\((.*)\)$", "-$1")
        .str.replace(r"^([0-9].*)-$", "-$1")
        .str.replace(" ?%$", "e-2")
    )
    digits = bare.str.replace_all(rf"[^0-9eE+\-{decimal}]", "").str.replace(decimal, ".", literal=True)
    return parse_plain(digits.set(~bare.str.contains(_grammar(decimal)).fill_null(False), None))


def currencies(cells: pl.Series) -> pl.Series:
    """Return each cell's currency sign, or null."""
    return cells.str.extract(f"({_CURRENCY})")


def evident_mark(cells: pl.Series) -> Mark | None:
    """Return the decimal mark under which more of the cells are numbers, or None if it makes no difference."""
    surplus = parse_numerals(cells, ",").null_count() - parse_numerals(cells, ".").null_count()
    return None if surplus == 0 else "." if surplus > 0 else ","
