"""Pictures of left-out predictions against what happened."""

from typing import TYPE_CHECKING

import numpy as np

from foretell.arrays import Floats
from foretell.plots.protocol import Law
from foretell.plots.style import BLUE, GREY, MID_BLUE, ORANGE, PALE_BLUE, dots, finish, prepare, sample_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PIT_GRID = np.linspace(0.01, 0.99, 99)

_MOST_INTERVALS = 300
_MOST_POINTS = 3_000
_MOST_EVENTS = 100_000


def plot_pit(shares: Floats, count: float, ax: Axes | None = None) -> Axes:
    """Draw the `shares` of `count` PITs below each point of `PIT_GRID`, less the shares that a right model gives."""
    ax = prepare(ax)
    x = 100 * np.pad(PIT_GRID, 1, constant_values=(0, 1))
    lower, upper, excess = (100 * np.pad(curve - PIT_GRID, 1) for curve in (*pit_band(count), shares))
    ax.fill_between(x, lower, upper, color=PALE_BLUE, linewidth=0, label="a right model stays in here, 19 times in 20")
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.plot(x, excess, color=BLUE, linewidth=1.8, label="this model")
    ax.set_xlim(0, 100)
    return finish(ax, "percentile of the left-out prediction", "outcomes below it: observed − expected (% of rows)")


def pit_band(count: float) -> tuple[Floats, Floats]:
    """Return limits that the empirical cdf of `count` uniform values keeps within everywhere, 95% of the time.

    The arcsine of the root gives every point about the same variance, so one simulated width serves all.
    """
    size, cells = max(round(count), 1), PIT_GRID.size + 1
    simulated = np.random.default_rng(0).multinomial(size, np.full(cells, 1 / cells), 4_000).cumsum(axis=1)[:, :-1]
    centre, angles = (np.arcsin(np.sqrt((below + 1) / (size + 2))) for below in (size * PIT_GRID, simulated))
    width = np.quantile(np.abs(angles - centre).max(axis=1), 0.95) + 1e-12
    lower, upper = (np.sin(np.clip(centre + step, 0, np.pi / 2)) ** 2 * (size + 2) - 1 for step in (-width, width))
    return np.maximum(lower / size, 0), np.minimum(upper / size, 1)


def plot_observed(outcome: Floats, predictive: Law, ax: Axes | None = None, weights: Floats | None = None) -> Axes:
    """Draw each outcome against its left-out prediction. Rows whose outcome is NaN are skipped."""
    ax, known = prepare(ax), np.flatnonzero(~np.isnan(outcome))
    if is_yes_no(predictive):
        rows = known[sample_rows(known.size, _MOST_EVENTS)]
        repeats = np.ones(rows.size) if weights is None else weights[rows]
        return _plot_frequencies(ax, outcome[rows], predictive[rows].mean(), repeats)
    rows = known[sample_rows(known.size, _MOST_POINTS)]
    return _plot_outcomes(ax, outcome[rows], predictive[rows], sampled=rows.size < known.size)


def is_yes_no(law: Law) -> bool:
    """Tell whether every row can only be 0 or 1."""
    return law.discrete and not np.any(np.asarray(law.support()[1]) > 1)


def _plot_outcomes(ax: Axes, outcome: Floats, law: Law, *, sampled: bool) -> Axes:
    lower, upper = law.ppf(0.025), law.ppf(0.975)
    # The medians of small counts would pile up on a few values.
    centre = law.mean() if law.discrete else law.ppf(0.5)
    missed, some = (outcome < lower) | (outcome > upper), sample_rows(outcome.size, _MOST_INTERVALS)
    ax.vlines(centre[some], lower[some], upper[some], color=PALE_BLUE, linewidth=2, label="95% interval")
    ends = [np.nanmin(centre), np.nanmax(centre)]
    ax.plot(ends, ends, color=BLUE, linewidth=1.2)
    dots(ax, centre[~missed], outcome[~missed], "inside it")
    size = 18 if outcome.size <= _MOST_INTERVALS else 6
    ax.scatter(centre[missed], outcome[missed], s=size, color=ORANGE, linewidths=0, zorder=4, label="outside it")
    note = f" (a sample of {outcome.size:,} rows)" if sampled else ""
    return finish(ax, f"predicted without that row{note}", "observed")


def _plot_frequencies(ax: Axes, outcome: Floats, chance: Floats, repeats: Floats) -> Axes:
    """Zeros and ones say little singly, so rows with a like chance are pooled."""
    # Leaving out an event lowers its own chance a little. Bins of fixed width keep that from sorting the outcomes.
    top = max(float(chance.max()), 1e-300)
    bins = np.rint(chance / top * np.clip(np.sqrt(repeats.sum()) // 2, 2, 10)).astype(np.intp)
    size, expected, events = (np.bincount(bins, repeats * v)[np.unique(bins)] for v in (1, chance, outcome))
    # Wilson's interval, with z = 2.
    middle, half = (events + 2) / (size + 4), 2 * np.sqrt(events * (1 - events / size) + 1) / (size + 4)
    ax.plot([0, top], [0, top], color=GREY, linewidth=1, label="perfect agreement")
    ax.vlines(expected / size, middle - half, middle + half, color=MID_BLUE, linewidth=3, label="95% interval")
    ax.plot(expected / size, events / size, "o", color=BLUE, label="observed")
    return finish(ax, "chance predicted without that row", "share of rows where it happened")
