"""Predictive intervals along a predictor."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foretell.arrays import Floats, Ints
from foretell.plots.protocol import Law
from foretell.plots.style import BLUE, MID_BLUE, PALE_BLUE, dots, finish, letters_across, name_ticks, prepare

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type Bands = Mapping[float, tuple[Floats, Floats]]

_MOST_TICKS = 30


def plot_bands(
    grid: ArrayLike,
    median: Floats,
    bands: Bands,
    x: ArrayLike | None,
    y: Floats | None,
    xlabel: str,
    ylabel: str,
    ax: Axes | None = None,
) -> Axes:
    """Draw the intervals in `bands` along `grid`, over the data. `grid` and `x` hold numbers, dates or labels."""
    ax, points = prepare(ax), np.asarray(grid)
    observed = None if x is None else np.asarray(x)
    if points.dtype.kind in "fiuM":
        draw_bands(ax, points, median, bands)
        if points.dtype.kind == "M":
            _shorten_dates(ax)
    else:
        draw_ranges(ax, np.arange(points.size), median, bands)
        _name_categories(ax, points)
        observed = None if observed is None else _beside_category(observed, points)
    if observed is not None and y is not None:
        dots(ax, observed, y)
    return finish(ax, xlabel, ylabel)


def quantile_bands(law: Law) -> tuple[Floats, Bands]:
    """Return each row's median, and its central 50% and 95% intervals."""
    return law.ppf(0.5), {level: (law.ppf((1 - level) / 2), law.ppf((1 + level) / 2)) for level in (0.5, 0.95)}


def draw_bands(ax: Axes, x: NDArray[Any], median: Floats, bands: Bands, step: Literal["mid"] | None = None) -> None:
    """Draw intervals as ribbons around a line."""
    for level, colour in _shades(bands):
        ax.fill_between(x, *bands[level], color=colour, linewidth=0, step=step, label=_name(level))
    ax.plot(x, median, color=BLUE, linewidth=1.8, zorder=4, label="median")
    ax.margins(x=0.02)


def draw_ranges(ax: Axes, positions: Ints, median: Floats, bands: Bands, *, horizontal: bool = False) -> None:
    """Draw intervals as separate bars, each with a dot."""
    lines = ax.hlines if horizontal else ax.vlines
    width = float(np.clip(200 / positions.size, 1, 7))
    for level, colour in _shades(bands):
        lines(positions, *bands[level], color=colour, linewidth=width, label=_name(level))
    centres = (median, positions) if horizontal else (positions, median)
    ax.plot(*centres, "o", color=BLUE, markersize=max(0.8 * width, 2), zorder=4, label="median")


def _shades(bands: Bands) -> list[tuple[float, Any]]:
    """The levels from the widest, which is palest and drawn first, to the narrowest."""
    from matplotlib.colors import LinearSegmentedColormap

    shade = LinearSegmentedColormap.from_list("bands", [PALE_BLUE, MID_BLUE])
    return list(zip(sorted(bands, reverse=True), map(tuple, shade(np.linspace(0.1, 1, len(bands)))), strict=True))


def _name(level: float) -> str:
    return f"{100 * level:g}% interval"


def _shorten_dates(ax: Axes) -> None:
    from matplotlib.dates import ConciseDateFormatter

    ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]


def _name_categories(ax: Axes, labels: NDArray[Any]) -> None:
    named = np.arange(0, labels.size, -(-labels.size // _MOST_TICKS))
    crowded = named.size * max(len(str(label)) for label in labels) > 0.75 * letters_across(ax)
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    name_ticks(ax.xaxis, named, labels[named], **slant)
    ax.set_xlim(-0.6, labels.size - 0.4)


def _beside_category(observed: NDArray[Any], labels: NDArray[Any]) -> Floats:
    """Each observation's place: scattered a little to the right of its category's interval."""
    places = {str(label): place for place, label in enumerate(labels.tolist())}
    at = np.array([places.get(str(label), np.nan) for label in observed.tolist()])
    return at + np.random.default_rng(0).uniform(0.1, 0.35, at.size)
