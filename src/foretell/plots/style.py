"""The look that all pictures share. It is set on each Axes, so the user's Matplotlib settings are left alone."""

import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from foretell.arrays import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

# Blue against orange stays distinct under the common kinds of colour blindness.
BLUE = "#1f5fa6"
MID_BLUE = "#8fb6de"
PALE_BLUE = "#d6e5f4"
ORANGE = "#d9731a"
INK = "#2b3440"
GREY = "#8a94a0"

# Without this, Matplotlib reads a name such as "cost_$ in $" as mathematics.
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_MOST_DOTS = 5_000
_LETTERS_AN_INCH = 13


def prepare(ax: Axes | None, height: float = 3.8) -> Axes:
    """Return `ax`, or the Axes of a new figure, in the shared look."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(6.4, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=INK, labelsize=9)
    ax.set_axisbelow(True)
    return ax


def finish(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    """Name the axes, and put the legend above the picture, where it hides nothing."""
    name_axis(ax.xaxis, xlabel)
    name_axis(ax.yaxis, ylabel, width=34)
    _thin_ticks(ax)
    if entries := ax.get_legend_handles_labels()[1]:
        ax.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=_legend_columns(ax, entries),
            frameon=False,
            fontsize=9,
            labelcolor=INK,
            borderaxespad=0.2,
            borderpad=0.2,
            handlelength=1.3,
            handletextpad=0.5,
            columnspacing=1.1,
        )
    return ax


def letters_across(ax: Axes) -> float:
    """About how many small letters fit across the Axes."""
    return _LETTERS_AN_INCH * ax.bbox.width / ax.figure.dpi


def _thin_ticks(ax: Axes) -> None:
    """Matplotlib allows for short numbers only, so ticks such as -0.00025 would run into each other."""
    from matplotlib.ticker import AutoLocator

    if isinstance(locator := ax.xaxis.get_major_locator(), AutoLocator):
        labels = [label.get_text() for label in ax.get_xticklabels()]
        if (room := int(letters_across(ax) / (max(map(len, labels), default=0) + 2))) < len(labels) - 2:
            locator.set_params(nbins=max(room, 2))


def _legend_columns(ax: Axes, entries: list[str]) -> int:
    """The most columns that fit. A legend wider than its Axes makes Matplotlib's layout shrink them to nothing."""
    for count in range(len(entries), 1, -1):
        columns = np.array_split([len(entry) + 5 for entry in entries], count)
        if sum(column.max() for column in columns) <= letters_across(ax):
            return count
    return 1


def name_axis(axis: Axis, name: str, width: int = 56) -> None:
    """Put the user's name on an axis, in about two lines at most."""
    axis.set_label_text(textwrap.fill(_shorten(name, 2 * width - 8), width), color=INK, **_LITERAL)


def name_ticks(axis: Axis, positions: Ints, labels: Iterable[object], **text: Any) -> None:
    """Put the user's labels on an axis, as they are but for their length."""
    axis.set_ticks(positions, [_shorten(str(label), 26) for label in labels], **_LITERAL, **text)


def dots(ax: Axes, x: Floats, y: Floats, label: str | None = "observed") -> None:
    """Scatter the data, smaller and fainter the more there are. Of very many, a fixed sample stands for all."""
    shown = sample_rows(len(x), _MOST_DOTS)
    crowding = max(shown.size / 100, 1)
    size, alpha = max(16 / crowding**0.5, 3), max(0.8 / crowding**0.3, 0.2)
    ax.scatter(x[shown], y[shown], s=size, color=INK, alpha=alpha, linewidths=0, zorder=3, rasterized=crowding > 5)
    if label:
        ax.scatter([], [], s=16, color=INK, linewidths=0, label=label if shown.size == len(x) else f"{label} (sample)")


def sample_rows(count: int, most: int) -> Ints:
    """Return all row numbers, or `most` of them in order, the same on every run."""
    return np.arange(count) if count <= most else np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def _shorten(text: str, width: int) -> str:
    """Cut the middle out of a long label, since labels often differ only at their ends."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= width else f"{text[: width * 2 // 3]}…{text[-(width // 3 - 1) :]}"
