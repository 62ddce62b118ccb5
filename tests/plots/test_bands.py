from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

from foretell.plots.bands import plot_bands

MEDIAN = np.array([1.0, 2.0, 4.0])
BANDS = {0.5: (MEDIAN - 1, MEDIAN + 1), 0.95: (MEDIAN - 3, MEDIAN + 3)}


def test_the_widest_band_lies_underneath(ax):
    plot_bands([0, 1, 2], MEDIAN, BANDS, None, None, "$x^$", "$y_$", ax)
    assert [band.get_label() for band in ax.collections] == ["95% interval", "50% interval"]
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == 7
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$x^$", "$y_$")


def test_observations_sit_beside_their_category(ax):
    plot_bands(["b", "$a_$", "c"], MEDIAN, BANDS, ["c", "b", "$a_$"], np.array([7.0, 8, 9]), "kind", "y", ax)
    np.testing.assert_array_equal(np.round(ax.collections[2].get_offsets()), [[2, 7], [0, 8], [1, 9]])


def test_dates_are_a_scale(ax):
    days = np.array(["2024-01-01", "2024-02-01", "2024-06-01"], dtype="datetime64[D]")
    plot_bands(days, MEDIAN, BANDS, days, MEDIAN, "day", "y", ax)
    np.testing.assert_array_equal(np.diff(ax.lines[0].get_xydata()[:, 0]), [31, 121])


def test_a_large_table_is_shown_by_a_sample(ax):
    x = np.linspace(0, 2, 100_000)
    plot_bands([0, 1, 2], MEDIAN, BANDS, x, x, "x", "y", ax)
    assert len(ax.collections[2].get_offsets()) == 5000
    assert "observed (sample)" in ax.get_legend_handles_labels()[1]


def test_pictures_side_by_side_keep_their_width():
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for ax in figure.subplots(1, 2):
        plot_bands([0, 1, 2], MEDIAN, BANDS | {0.8: (MEDIAN - 2, MEDIAN + 2)}, [0, 1, 2], MEDIAN, "x", "y", ax)
    figure.draw_without_rendering()
    for ax in figure.axes:
        assert ax.get_position().width > 0.4
        assert ax.get_legend().get_window_extent().width < ax.bbox.width


def test_long_numbers_on_an_axis_stay_apart():
    figure = Figure(figsize=(4, 3), layout="constrained")
    ax = plot_bands([-0.0011, -0.0005, 0], MEDIAN, BANDS, None, None, "x", "y", figure.subplots())
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
