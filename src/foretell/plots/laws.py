"""Pictures of distributions: one in full, many as a forest, and a prior beside its posterior."""

from typing import TYPE_CHECKING

import numpy as np

from foretell.arrays import Floats
from foretell.errors import InputError
from foretell.plots.bands import draw_bands, draw_ranges, quantile_bands
from foretell.plots.protocol import Law
from foretell.plots.style import BLUE, GREY, MID_BLUE, ORANGE, PALE_BLUE, finish, name_ticks, prepare, sample_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS, _BINS = 120, 30
_MOST_NAMED_ROWS = 40
_MOST_RANKED_ROWS = 1_000


def plot_distribution(distribution: Law, ax: Axes | None = None, plug_in: Law | None = None) -> Axes:
    """Draw one row's density with its 95% interval and the `plug_in` beside it, or many rows' intervals."""
    rows = int(np.prod(distribution.shape))
    if rows == 0:
        raise InputError("there are no rows to draw; select at least one")
    if rows == 1:
        return _plot_one(distribution, plug_in, ax)
    return _plot_forest(distribution, ax) if rows <= _MOST_NAMED_ROWS else _plot_ranked(distribution, ax)


def plot_prior_posterior(prior: Law, posterior: Law, ax: Axes | None = None, name: str = "") -> Axes:
    """Draw what was believed about a parameter before the data and after."""
    low, high = _span(posterior)
    # A vague prior is shown only near the posterior, which would otherwise shrink to a spike.
    margin = 1.5 * (high - low)
    prior_low, prior_high = _span(prior)
    x = _grid(np.clip(prior_low, low - margin, low), np.clip(prior_high, high, high + margin), discrete=False)
    ax = prepare(ax)
    before, after = _density(prior, x), _density(posterior, x)
    ax.plot(x, before, color=ORANGE, linestyle="--", label="prior: before the data")
    ax.fill_between(x, after, color=PALE_BLUE, linewidth=0)
    ax.plot(x, after, color=BLUE, label="posterior: after the data")
    _limit_height(ax, after, np.minimum(before, 3 * after.max()))
    return finish(ax, name, "density")


def _plot_one(law: Law, plug_in: Law | None, ax: Axes | None) -> Axes:
    lower, upper = _quantile(law, 0.025), _quantile(law, 0.975)
    if np.isnan(lower):
        raise InputError("this row has a missing value, so it has no prediction to draw; select another row")
    x = _grid(*_span(law), discrete=law.discrete)
    bars = law.discrete and x.size <= _MOST_BARS
    height, inside = _density(law, x), (x >= lower) & (x <= upper)
    label = f"95% interval: {_number(lower, upper - lower)} to {_number(upper, upper - lower)}"
    ax = prepare(ax)
    if bars:
        ax.bar(x[inside], height[inside], color=MID_BLUE, label=label)
        ax.bar(x[~inside], height[~inside], color=PALE_BLUE)
        ax.locator_params(axis="x", integer=True)
    else:
        ax.fill_between(x, height, where=inside.tolist(), color=MID_BLUE, alpha=0.7, linewidth=0, label=label)
        ax.plot(x, height, color=BLUE)
    beside = height if plug_in is None else _density(plug_in, x)
    if plug_in is not None:
        ax.plot(x, beside, "o:" if bars else "--", color=ORANGE, markersize=4, linewidth=1.4, label="plug-in")
    _limit_height(ax, height, np.minimum(beside, 3 * height.max()), spikes=not law.discrete)
    return finish(ax, "value", "probability" if law.discrete else "density")


def forest_height(rows: int) -> float:
    """The inches that a picture of this many rows needs."""
    return max(1.3 + 0.22 * rows, 2.2)


def _plot_forest(law: Law, ax: Axes | None) -> Axes:
    positions = np.arange(law.shape[0])
    name, labels = law.key or ("row", positions)
    ax = prepare(ax, height=forest_height(positions.size))
    draw_ranges(ax, positions, *quantile_bands(law), horizontal=True)
    name_ticks(ax.yaxis, positions, labels)
    ax.set_ylim(positions.size - 0.4, -0.6)
    ax.grid(axis="x", color=GREY, alpha=0.2)
    return finish(ax, "value", name)


def _plot_ranked(law: Law, ax: Axes | None) -> Axes:
    """Too many rows to name: show their intervals in the order of their medians."""
    rows = law.shape[0]
    shown = sample_rows(rows, _MOST_RANKED_ROWS)
    median, bands = quantile_bands(law[shown])
    order = np.lexsort((np.sum(list(bands.values()), axis=(0, 1)), median))[: np.count_nonzero(~np.isnan(median))]
    ax = prepare(ax)
    ranked = {level: (lower[order], upper[order]) for level, (lower, upper) in bands.items()}
    draw_bands(ax, np.arange(1.0, order.size + 1), median[order], ranked, step="mid")
    count = f"{rows:,}" if shown.size == rows else f"a sample of {shown.size:,} of the {rows:,}"
    return finish(ax, f"{count} rows, ranked by median", "value")


def _quantile(law: Law, q: float) -> float:
    return float(np.ravel(law.ppf(q))[0])


def _span(law: Law) -> tuple[float, float]:
    """Nearly all of the law, but not so much of a heavy tail that the body is lost."""
    far_low, low, high, far_high = (_quantile(law, q) for q in (0.0005, 0.025, 0.975, 0.9995))
    margin = 0.6 * (high - low) + 2 * law.discrete
    start, stop = max(far_low, low - margin), min(far_high, high + margin)
    if not np.isfinite(stop - start):
        raise InputError("this distribution is too wide to draw; give it data or a narrower prior")
    return start, stop


def _grid(low: float, high: float, *, discrete: bool) -> Floats:
    x = np.linspace(low, high, 500)
    return np.unique(np.round(x)) if discrete else x


def _density(law: Law, x: Floats) -> Floats:
    if law._stepped and not law.discrete:
        # A comparison of counts has no density, so it gets a histogram.
        edges = np.linspace(x[0], x[-1], _BINS + 1)
        below = np.ravel(law.cdf(np.append(x[0] - 1e-6 * np.ptp(x), edges[1:])[:, None]))
        return (np.diff(below) / np.diff(edges))[np.maximum(np.searchsorted(edges, x) - 1, 0)]
    return np.ravel((law.pmf if law.discrete else law.pdf)(x[:, None]))


def _limit_height(ax: Axes, *curves: Floats, spikes: bool = True) -> None:
    """A density may be infinite at the edge of its support, so the edge does not set the scale."""
    inner = np.concatenate([curve[3:-3] if spikes else curve for curve in curves])
    ax.set_ylim(0, 1.06 * inner[np.isfinite(inner)].max(initial=0) or 1)


def _number(value: float, width: float) -> str:
    """Write `value` with the digits that matter in an interval of this width."""
    if value.is_integer() or width <= 0:
        return f"{value:,.12g}"
    return f"{round(value, 2 - int(np.floor(np.log10(width)))):,.12g}"
