"""Decide what a column of text holds: numbers, dates, true and false, or labels."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from foretell.tables.dates import DATE_LIKE, parse_dates
from foretell.tables.numerals import CURRENCY_NAMES, IDENTIFIER, Mark, evident_mark, parse_numerals, parse_plain

INVISIBLE = " \t\n\r\u00a0\u2009\u202f\u3000\u200b\u200e\u200f\ufeff"
YES = frozenset({"yes", "y", "true", "t"})
NO = frozenset({"no", "n", "false", "f"})

_MISSING = [
    *("", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "#N/A", "#NA", "<NA>"),
    *("NaN", "nan", "NAN", "NULL", "null", "\\N"),
]
# These could be the names of categories, so they mean "missing" only among numbers, dates or yes and no.
_PLACEHOLDERS = [*map(str.lower, _MISSING), "none", "missing", "nat", "(blank)", ".", "?", "-", "--", "–", "—"]
_NUMBER_OR_DATE = rf"^[^A-Za-z]*[0-9]|^\s*({CURRENCY_NAMES})|{DATE_LIKE}"
_WIDE, _NARROW = list("０１２３４５６７８９．，＋－−"), list("0123456789.,+--")
# Such as 3+, >3, ≤ 1 and 1-2.
_BOUND = r"[0-9]+([.,][0-9]+)?"
_BIN = rf"^(([<>]=?|[≤≥]) ?{_BOUND}|{_BOUND} ?(\+|[-–] ?{_BOUND}))$"
_MOST_BINS = 12
_SAMPLE_CELLS = 1_000
_LONGEST_VALUE = 200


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
    answers: tuple[str, ...] = ()  # the one spelling to use for yes, and for no


def clean(cells: pl.Series, reading: Reading) -> pl.Series:
    """Strip stray spaces and turn the spellings of "missing" into null. Labels in a frame are left as they are."""
    is_label = reading.kind in ("code", "text")
    if is_label and not reading.from_file:
        is_missing = cells == ""
    else:
        cells = cells.str.strip_chars(INVISIBLE)
        if cells.str.len_bytes().sum() > cells.str.len_chars().sum():
            cells = cells.str.normalize("NFC") if is_label else cells.str.replace_many(_WIDE, _NARROW)
        is_missing = cells.is_in(_MISSING) if is_label else cells.str.to_lowercase().is_in(_PLACEHOLDERS)
    return cells.set(is_missing.fill_null(False), None) if is_missing.any() else cells


def plain_spelling(labels: pl.Series) -> pl.Series:
    """Take out the differences between labels that are likelier slips than distinctions."""
    return labels.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars_end(".")


def choose_reading(cells: pl.Series, conventions: Conventions) -> Reading:
    """Judge a column by the majority of its cells, so that one bad cell cannot change its kind."""
    if len(cells) > 2 * _SAMPLE_CELLS and len(present := cells.drop_nulls()) > 2 * _SAMPLE_CELLS:
        sample = present.gather(np.linspace(0, len(present) - 1, _SAMPLE_CELLS).astype(int))
        reading = _judge(sample, conventions)
        is_plain = reading.kind == "number" and reading.decimal == "." and not parse_plain(present).has_nulls()
        if reading.kind == "code" or (is_plain and not present.str.contains(IDENTIFIER).any()):
            return reading
        filled = clean(sample, Reading("number")).drop_nulls()
        if reading.kind == "text" and 2 * len(filled) > len(sample) and not _is_binned(filled):
            return reading
    return _judge(cells, conventions)


def _has_number_or_date(cells: pl.Series) -> bool:
    # Polars compiles the pattern on every call, which would be a fifth of one row's prediction.
    if len(cells) < 20:
        return any(re.search(_NUMBER_OR_DATE, cell[:_LONGEST_VALUE]) for cell in cells.to_list() if cell)
    return cells.str.contains(_NUMBER_OR_DATE).any()


def _judge(cells: pl.Series, conventions: Conventions) -> Reading:
    from_file = conventions.from_file
    if not from_file and not _has_number_or_date(cells):
        return Reading("text")
    filled = clean(cells, Reading("number")).drop_nulls()
    text = Reading("text", from_file, conventions.decimal or ".", conventions.day_first)
    if filled.is_empty():
        return text
    if 2 * filled.str.contains(_NUMBER_OR_DATE).sum() < len(filled):
        return (_read_answers(filled, cells) if from_file else None) or text
    return _read_numbers(filled, cells, conventions) or _read_dates(filled, conventions) or text


def _read_answers(filled: pl.Series, cells: pl.Series) -> Reading | None:
    words = set(filled.str.to_lowercase().unique().head(3))
    if words <= {"true", "false"}:
        return Reading("boolean", from_file=True)
    # Beside yes and no, "none" or "?" may well be a third answer.
    is_answer = words <= {"yes", "no"} or words == {"y", "n"}
    if not is_answer or clean(cells, Reading("text", True)).count() > len(filled):
        return None
    spellings = set(filled.unique())
    return Reading("answer", True, answers=tuple(sorted(spellings if len(spellings) == len(words) else words)))


def _read_numbers(filled: pl.Series, cells: pl.Series, conventions: Conventions) -> Reading | None:
    plain = parse_plain(filled)
    if not plain.has_nulls() and not filled.str.contains(r"[^0-9]").any():
        is_code = filled.str.contains(IDENTIFIER).any() or not (conventions.from_file or len(filled) < cells.count())
        if is_code:
            return Reading("code", conventions.from_file)
    is_settled = not plain.has_nulls() and not filled.str.contains(r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$").any()
    decimal = conventions.decimal or ("." if is_settled else evident_mark(filled) or _open_mark(filled, conventions))
    strays = parse_numerals(filled, decimal or ".").null_count()
    if 2 * strays > len(filled) or (strays and _is_binned(filled)):
        return None
    return Reading("number", conventions.from_file, decimal)


def _is_binned(filled: pl.Series) -> bool:
    """Whether the cells repeat a few values, which are numbers but for some bins."""
    values = filled.unique()
    if len(values) > min(_MOST_BINS, len(filled) // 2):
        return False
    is_bin = values.str.contains(_BIN)
    return is_bin.any() and not parse_plain(values.filter(~is_bin).str.replace(",", ".")).has_nulls()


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
