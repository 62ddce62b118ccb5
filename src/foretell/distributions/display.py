"""A distribution as a table: for a data frame, a terminal or a notebook."""

from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from foretell.distributions.base import Distribution

STATISTICS = ("mean", "sd", "lower", "median", "upper")

_MOST_ROWS = 10
_LEVEL = 0.95


def polars_frame(table: dict[str, Any]) -> Any:
    """Return the columns as a Polars DataFrame."""
    import polars

    return polars.DataFrame({name: c.tolist() if c.dtype == object else c for name, c in table.items()})


def statistics(law: Distribution, level: float) -> dict[str, Any]:
    """Return the five figures that sum up each row."""
    lower, upper = law.interval(level)
    return dict(zip(STATISTICS, (law.mean(), law.std(), lower, law.median(), upper), strict=True))


def columns(law: Distribution, level: float) -> dict[str, Any]:
    """Return the summary columns, after the key column if there is one."""
    summary = statistics(law, level)
    if law.key is not None:
        name, labels = law.key
        summary = {f"{name}_label" if name in summary else name: labels} | summary
    return {name: np.atleast_1d(values) for name, values in summary.items()}


def as_text(law: Distribution) -> str:
    """Return a short table with aligned columns."""
    lines = _cells(law)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join([_title(law), *("  ".join(map(str.rjust, line, widths, strict=True)) for line in lines)])


def as_html(law: Distribution) -> str:
    """Return the same table for a notebook."""
    head, *body = _cells(law)
    rows = "".join(_html_row(line, "td") for line in body)
    caption = f"<caption>{escape(_title(law))}</caption>"
    return f"<table>{caption}<thead>{_html_row(head, 'th')}</thead><tbody>{rows}</tbody></table>"


def _html_row(cells: list[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _title(law: Distribution) -> str:
    kind = "Predictive" if hasattr(law, "plug_in") else "Distribution"
    rows = f" of {len(law):,} row{'' if len(law) == 1 else 's'}" if law.shape else ""
    return f"{kind}{rows}, with {_LEVEL:.0%} interval{'s' if law.shape else ''}"


def _cells(law: Distribution) -> list[list[str]]:
    """Return the header and the first and last rows, as text. Only those rows are computed."""
    count, half = len(law) if law.shape else 1, _MOST_ROWS // 2
    shown = np.r_[:half, count - half : count] if count > _MOST_ROWS else np.arange(count)
    table = columns(law[shown] if count > _MOST_ROWS else law, _LEVEL)
    if law.shape and law.key is None:
        table = {"row": shown} | table
    labels, *figures = table.values()
    first = [_figure(value) if len(table) == 5 else str(value)[:40] for value in labels]
    lines = [[label, *map(_figure, values)] for label, *values in zip(first, *figures, strict=True)]
    if count > _MOST_ROWS:
        lines.insert(half, ["…"] * len(table))
    return [list(table), *lines]


def _figure(value: float) -> str:
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"
