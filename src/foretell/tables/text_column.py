"""A column that arrived as text, read cell by cell as its Reading says."""

from functools import cached_property

import numpy as np
import polars as pl

from foretell.arrays import Ints
from foretell.tables.column import Column, Flaw, as_quantities
from foretell.tables.dates import parse_dates
from foretell.tables.numerals import IDENTIFIER, currencies, parse_numerals, parse_plain
from foretell.tables.reading import Reading, clean, plain_spelling

_MOST_CODES = 30
_AS_CATEGORIES = "write C(…) around the name if the values are categories"


def first_repeat(spellings: pl.Series, meanings: pl.Series) -> tuple[str, str] | None:
    """Return the first two spellings that have one meaning."""
    repeats = (~meanings.is_first_distinct()).arg_true()
    return (spellings.filter(meanings == meanings[repeats[0]])[0], spellings[repeats[0]]) if len(repeats) else None


def respelling_complaint(other: str) -> str:
    return (
        f" beside {other!r:.80} in another row; spell them alike, or if they differ on purpose, "
        "pass the table as a data frame with text in this column, or for a predictor write C(…) around its name"
    )


class TextColumn(Column):
    def __init__(self, cells: pl.Series, reading: Reading) -> None:
        super().__init__(cells)
        self.raw = cells
        self.reading = reading

    @cached_property
    def _cells(self) -> pl.Series:
        return self.raw if self._plain is not None else clean(self.raw, self.reading)

    @cached_property
    def _plain(self) -> pl.Series | None:
        """The numbers, if a program wrote them all. Most are, and need neither cleaning nor checking."""
        if self.reading.kind != "number" or self.reading.decimal != ".":
            return None
        numbers = parse_plain(self.raw)
        is_plain = numbers.count() == self.raw.count() and not (numbers.dtype.is_float() and numbers.is_nan().any())
        return numbers if is_plain else None

    @cached_property
    def _parsed(self) -> pl.Series:
        match self.reading.kind:
            case "date":
                return parse_dates(self._cells, self.reading.day_first is not False)
            case "boolean":
                words = self._cells.str.to_lowercase()
                return (words == "true").set(~words.is_in(["true", "false"]).fill_null(False), None)
        return parse_numerals(self._cells, self.reading.decimal or ".") if self._plain is None else self._plain

    @cached_property
    def series(self) -> pl.Series:
        if self.reading.kind == "answer":
            return self._cells.str.to_lowercase().replace({answer.lower(): answer for answer in self.reading.answers})
        if not self.is_numeric:
            return self._cells
        is_converted = self.reading.from_file or self.is_date
        return self._parsed if is_converted and not self.number_flaw else clean(self.raw, Reading("text", True))

    @property
    def is_numeric(self) -> bool:
        return self.reading.kind in ("number", "date", "boolean")

    @property
    def is_date(self) -> bool:
        return self.reading.kind == "date"

    @property
    def is_boolean(self) -> bool:
        return self.reading.kind == "boolean"

    @property
    def is_typed_by_hand(self) -> bool:
        return self.reading.from_file

    @cached_property
    def _quantities(self) -> pl.Series | np.ndarray:
        return as_quantities(self._parsed)

    def _first(self, is_flawed: pl.Series, complaint: str) -> Flaw | None:
        positions = is_flawed.arg_true()
        return Flaw(positions[0], self._cells[positions[0]], complaint) if len(positions) else None

    @cached_property
    def number_flaw(self) -> Flaw | None:
        if self._plain is not None:
            return None
        if self._parsed.null_count() > self._cells.null_count():
            # Where labels are asked to be numbers, a placeholder is a missing number after all.
            is_filled = clean(self.raw, Reading("number")).is_not_null()
            noun = "a date like the others" if self.is_date else "a number"
            cure = f"fix or empty the cell, or {_AS_CATEGORIES}" if self.is_numeric else "this column must hold numbers"
            if self._cells.str.to_lowercase().is_in(["yes", "no", "y", "n"]).all():
                cure = "write true and false, or 1 and 0"
            if flaw := self._first(self._parsed.is_null() & is_filled, f", which is not {noun}; {cure}"):
                return flaw
        return self._open_order() if self.is_date else self._open_decimal() or self._second_unit()

    def _open_order(self) -> Flaw | None:
        if self.reading.day_first is not None:
            return None
        other = parse_dates(self._cells, day_first=False)
        return self._first(
            self._parsed.cast(pl.Datetime) != other.cast(pl.Datetime),
            ", which could have the day or the month first; write dates as 2024-12-31, "
            "or say which with --day-first or --month-first (in Python, open_table(..., day_first=True))",
        )

    def _open_decimal(self) -> Flaw | None:
        if self.reading.decimal is not None:
            return None
        return self._first(
            self._parsed != parse_numerals(self._cells, ","),
            ", which could have a decimal mark or a thousands separator; remove the separators, "
            "or give the decimal mark with --decimal (in Python, open_table(..., decimal=','))",
        )

    def _second_unit(self) -> Flaw | None:
        signs, is_percent = currencies(self._cells), self._cells.str.ends_with("%")
        if signs.count():
            return self._first(signs != signs.drop_nulls()[0], ", in another currency than the rows above; convert it")
        if not is_percent.any():
            return None
        return self._first(~is_percent & (self._parsed != 0), ", but others end in %; write them alike")

    @cached_property
    def category_flaw(self) -> Flaw | None:
        if self.reading.kind != "code" or len(self.labels.distinct) <= _MOST_CODES:
            return self.label_flaw
        cure = "write I(…) around the name if they are quantities, or C(…) if they are categories"
        return self._first(self._cells.is_not_null(), f", and many other numbers stored as text; {cure}")

    @cached_property
    def as_written(self) -> Column:
        return TextColumn(self.raw, Reading("text", self.reading.from_file)) if self.is_numeric else self

    @cached_property
    def label_flaw(self) -> Flaw | None:
        if not self.reading.from_file or self.series.dtype not in (pl.String, pl.Float64):
            return None
        spellings = self._cells.drop_nulls().unique(maintain_order=True)
        if self.series.dtype == pl.String:
            folded = plain_spelling(spellings)
        else:
            # 3 and 3.0 are one label, but plot 1.10 need not be plot 1.1.
            numbers = parse_numerals(spellings, self.reading.decimal or ".")
            spellings, folded = (values.filter(numbers % 1 != 0) for values in (spellings, numbers))
        pair = first_repeat(spellings, folded)
        return None if pair is None else self._first(self._cells == pair[1], respelling_complaint(pair[0]))

    def take(self, index: Ints) -> Column:
        return TextColumn(self.raw[index], self.reading)

    def for_output(self) -> pl.Series:
        """Return numbers and dates from a file with their types, and anything else exactly as it came in."""
        if not (self.reading.from_file and self.is_numeric) or self.number_flaw:
            return self.raw
        return self.raw if self._may_be_identifiers() else self._parsed

    def _may_be_identifiers(self) -> bool:
        """007, 12E3, twenty digits and +4930123 may be, and so may 1.1 beside 1.10. The quick tests come first."""
        cells = self._cells
        unpointed = cells.filter(~cells.str.contains(".", literal=True))
        if (
            unpointed.str.contains(rf"{IDENTIFIER}|^[0-9]+[eE][0-9]+$").any()
            or cells.str.contains("%", literal=True).any()
        ):
            return True
        if cells.filter(cells.str.starts_with("+")).str.contains(r"^\+[0-9]{7}").any():
            return True
        return (distinct := self._parsed.n_unique()) < len(cells) and cells.n_unique() > distinct

    @property
    def typed(self) -> pl.Series:
        return self.series if self.number_flaw else self._parsed
