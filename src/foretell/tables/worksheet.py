"""Write rows as an Excel workbook of one sheet."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from foretell.errors import InputError

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767


def write_worksheet(schema: pl.Schema, batches: Iterable[pl.DataFrame], path: Path) -> None:
    import xlsxwriter

    written = 1
    as_text = {"strings_to_formulas": False, "strings_to_urls": False, "remove_timezone": True}
    with xlsxwriter.Workbook(path, {"constant_memory": True} | as_text) as book:
        sheet = book.add_worksheet()
        formats = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}
        for column, (name, dtype) in enumerate(schema.items()):
            style = book.add_format({"num_format": formats.get(dtype.base_type(), "General")})
            sheet.set_column(column, column, min(max(len(name) + 2, 19 if dtype == pl.Datetime else 12), 40), style)
            sheet.write_string(0, column, name, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for batch in batches:
            if written + batch.height > _SHEET_ROWS or len(schema) > _SHEET_COLUMNS:
                limit = f"{_SHEET_ROWS - 1:,} rows and {_SHEET_COLUMNS:,} columns"
                raise InputError(f"a worksheet holds at most {limit}; write .csv or .parquet")
            for row in batch.iter_rows():
                _write_cells(sheet, written, row)
                written += 1


def _write_cells(sheet: Any, row: int, values: tuple[Any, ...]) -> None:
    for column, value in enumerate(values):
        # A workbook has no infinity, and keeps only 15 digits of a number.
        is_unfit = (isinstance(value, float) and math.isinf(value)) or (isinstance(value, int) and abs(value) >= 10**15)
        if isinstance(value, str) and len(value) > _CELL_CHARACTERS:
            raise InputError(f"row {row} has text of over {_CELL_CHARACTERS:,} characters; write .csv or .parquet")
        if isinstance(value, str) or is_unfit:
            sheet.write_string(row, column, str(value))
        elif value is not None:
            sheet.write(row, column, value)
