"""The tables and pictures of the page."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from foretell.report.wording import cell_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS = 50


@dataclass(frozen=True, slots=True)
class Grid:
    """The first rows of a table, as text."""

    header: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]
    hidden: int

    @classmethod
    def of(cls, columns: Mapping[str, Any], height: int | None = None) -> Grid:
        arrays = [np.atleast_1d(values) for values in columns.values()]
        cells = [[cell_text(value) for value in values[:MOST_ROWS].tolist()] for values in arrays]
        hidden = (height or len(arrays[0])) - len(cells[0])
        return cls(
            list(columns), [values.dtype.kind in "fiu" for values in arrays], [*zip(*cells, strict=True)], hidden
        )


def columns_of(frame: Any) -> dict[str, Any]:
    """Return the columns of a table from any library."""
    return {series.name: series.to_numpy() for series in nw.from_native(frame, eager_only=True).iter_columns()}


def picture(draw: Callable[[Axes], object], height: float = 3.2) -> str:
    """Return a drawing as a data address. In an image, nothing that it holds can act on the page."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # Text stays text, so the browser's fonts draw the scripts that Matplotlib's lack.
    with warnings.catch_warnings(), rc_context({"svg.fonttype": "none", "svg.hashsalt": "foretell"}):
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        figure, content = Figure(figsize=(5.2, height), layout="constrained"), io.BytesIO()
        draw(figure.subplots())
        figure.savefig(content, format="svg", dpi=200, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()
