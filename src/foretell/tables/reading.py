"""Decide what a column of text holds: numbers, dates, true and false, or labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import polars as pl

from foretell.tables.dates import DATE_LIKE, parse_dates
from foretell.tables.numerals import IDENTIFIER, Mark, evident_mark, parse_numerals, parse_plain

YES = frozenset({"yes", "y", "true", "t"})
NO = frozenset({"no", "n", "false", "f"})

_MISSING = [
    "",
    "NA",
    "na",
    "N/A",
    "n/a",
    "N/a",
    "N.A.",
    "n.a.",
    "#N/A",
    "#NA",
    "<NA>",
    "NaN",
    "nan",
    "NAN",
    "NULL",
    "null",
]
# These could be the names of categories, so they mean "missing" only among numbers, dates or yes and no.
_PLACEHOLDERS = [
    *map(str.lower, _MISSING),
    "none",
    "nil",
    "missing",
    "nat",
    "(blank)",
    r"\n",
    ".",
    "?",
    "-",
    "--",
    "–",
    "—",
]
_MOST_TEXT_CODES = 30


@dataclass(frozen=True, slots=True)
class Conventions:
    """What is known about a table's text before a column is looked at.

    In a file everything is text. In a frame the user chose text, so it is respelled as little as possible.
    `usual_mark` is asked only about a column such as 1,234 whose own cells fit both decimal marks.
    """

    from_file: bool = False
    decimal: Mark | None = None
    day_first: bool | None = None
    usual_mark: Callable[[str], Mark | None] | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    """How to read each cell of one column. None marks a choice that the cells leave open."""

    kind: Literal["number", "date", "boolean", "answer", "code", "text"]
    from_file: bool = False
    decimal: Mark | None = "."
    day_first: bool | None = None


def clean(cells: pl.Series, reading: Reading) -> pl.Series:
    """Strip stray spaces and turn the spellings of "missing" into null."""
    if reading.kind not in ("code", "text"):
        cells = cells.str.strip_chars()
        return cells.set(cells.str.to_lowercase().is_in(_PLACEHOLDERS).fill_null(False), None)
    if reading.from_file:
        cells = cells.str.strip_chars()
    is_missing = cells.is_in(_MISSING) if reading.from_file else cells == ""
    return cells.set(is_missing.fill_null(False), None) if is_missing.any() else cells


def choose_reading(cells: pl.Series, conventions: Conventions) -> Reading:
    """Judge a column by the majority of its cells, so that one bad cell cannot change its kind."""
    from_file = conventions.from_file
    if not from_file and not cells.str.contains("[0-9]").any():
        return Reading("text")
    filled = clean(cells, Reading("number")).drop_nulls()
    text = Reading("text", from_file, conventions.decimal or ".", conventions.day_first)
    if filled.is_empty():
        return text
    if 2 * filled.str.contains("[0-9]").sum() < len(filled):
        return (_read_answers(filled, cells) if from_file else None) or text
    return _read_numbers(filled, cells, conventions) or _read_dates(filled, conventions) or text


def _read_answers(filled: pl.Series, cells: pl.Series) -> Reading | None:
    words = set(filled.str.to_lowercase().unique().head(3))
    if words <= {"true", "false"}:
        return Reading("boolean", from_file=True)
    # Beside yes and no, "none" or "?" may well be a third answer.
    is_answer = words <= {"yes", "no"} or words == {"y", "n"}
    return Reading("answer", True) if is_answer and clean(cells, Reading("text", True)).count() == len(filled) else None


def _read_numbers(filled: pl.Series, cells: pl.Series, conventions: Conventions) -> Reading | None:
    plain = parse_plain(filled)
    if not plain.has_nulls() and not filled.str.contains(r"[^0-9]").any():
        is_code = filled.str.contains(IDENTIFIER).any() or not (conventions.from_file or len(filled) < cells.count())
        if is_code:
            return Reading("code", conventions.from_file)
    is_settled = not plain.has_nulls() and not filled.str.contains(r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$").any()
    decimal = conventions.decimal or ("." if is_settled else evident_mark(filled) or _open_mark(filled, conventions))
    if 2 * parse_numerals(filled, decimal or ".").null_count() > len(filled):
        return None
    return Reading("number", conventions.from_file, decimal)


def _open_mark(filled: pl.Series, conventions: Conventions) -> Mark | None:
    differ = parse_numerals(filled, ".") != parse_numerals(filled, ",")
    if not differ.any():
        return "."
    seen = "," if "," in filled.filter(differ)[0] else "."
    return conventions.usual_mark(seen) if conventions.usual_mark else "." if seen == "." else None


def _read_dates(filled: pl.Series, conventions: Conventions) -> Reading | None:
    if 2 * filled.str.contains(DATE_LIKE).sum() < len(filled):
        return None
    day_first, month_first = parse_dates(filled, True).null_count(), parse_dates(filled, False).null_count()
    if 2 * min(day_first, month_first) > len(filled):
        return None
    evident = None if day_first == month_first else day_first < month_first
    return Reading(
        "date", conventions.from_file, ".", evident if conventions.day_first is None else conventions.day_first
    )


def looks_like_quantities(cells: pl.Series) -> bool:
    """Whether whole numbers stored as text are too varied to pass for the codes of categories."""
    return cells.n_unique() > _MOST_TEXT_CODES and not cells.str.contains(IDENTIFIER).any()
