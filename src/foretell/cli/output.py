"""Results: a table on a terminal, CSV in a pipe, or a file."""

import shutil
import sys
from typing import TYPE_CHECKING, Any

from foretell.cli.messages import printable, tell

if TYPE_CHECKING:
    from foretell.models.model import Model

_MOST_ROWS_SHOWN = 200


def check_table_out(out: str | None) -> None:
    """Refuse a format that cannot be written, before any work is done."""
    from foretell.tables.source import check_format

    check_format(out or "-")


def emit(frame: Any, out: str | None) -> None:
    """Write a Polars table, lazy or not, where the user will look for it."""
    from foretell.tables.source import write_table

    if out is None and sys.stdout.isatty():
        _show(frame.lazy().head(_MOST_ROWS_SHOWN + 1).collect())
    else:
        write_table(frame, out or "-")


def describe(model: Model) -> str:
    """Say in a line what was fitted, and how far it can be trusted."""
    event = "" if model.event is None else f" for {model.outcome} = {model.event}"
    route = model.diagnostics
    accuracy = route.method if route.verdict == route.method else f"{route.method}, accuracy {route.verdict}"
    return f"Fitted {model.family}{event} to {model.rows:,} rows ({accuracy}). {model.family_reason}".strip()


def _show(frame: Any) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from foretell.report.wording import cell_text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    is_wide = sum(len(name) + 2 for name in frame.columns) > shutil.get_terminal_size().columns
    for name, kind in frame.schema.items():
        header = printable(name).replace("_", "_\n") if is_wide else printable(name)
        table.add_column(Text(header), justify="right" if kind.is_numeric() else "left")
    for row in frame.head(_MOST_ROWS_SHOWN).iter_rows():
        table.add_row(*(Text(printable(cell_text(value))) for value in row))
    # A table squeezed to the terminal's width would lose digits, so a wide one is left to wrap.
    Console(width=1_000_000).print(table)
    if frame.height > _MOST_ROWS_SHOWN:
        tell(f"These are the first {_MOST_ROWS_SHOWN} rows; use --out or a pipe for all of them.")
