import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot
from scipy import stats

import foretell as ft
from foretell import InputError
from foretell.distributions.beta import Beta
from foretell.distributions.normal import Normal
from foretell.distributions.poisson import Poisson
from foretell.distributions.student_t import StudentT
from foretell.plots.laws import plot_distribution, plot_prior_posterior


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_counts_are_bars_with_the_plug_in_beside_them(ax):
    assert plot_distribution(Poisson(3), ax, plug_in=Poisson(2)) is ax
    for bar in ax.patches:
        assert bar.get_height() == pytest.approx(stats.poisson.pmf(round(bar.get_center()[0]), 3))
    x, y = ax.lines[0].get_data()
    np.testing.assert_allclose(y, stats.poisson.pmf(x, 2))
    assert set(legend(ax)) == {"plug-in", "95% interval: 0 to 7"}


@pytest.mark.parametrize("law", [Normal(1e9, 2), Normal([1e9], 2)])
def test_one_row_is_its_density(ax, law):
    x, y = plot_distribution(law, ax).lines[0].get_data()
    np.testing.assert_allclose(y, stats.norm.pdf(x, 1e9, 2))
    assert legend(ax) == ["95% interval: 999,999,996.08 to 1,000,000,003.92"]


@pytest.mark.parametrize("law", [Poisson(1e9), Poisson(1e-9), Beta(0.5, 0.5), StudentT(1, 0, 1)], ids=str)
def test_awkward_laws_fit_in_the_frame(ax, law):
    plot_distribution(law, ax)
    (left, right), (lower, upper) = ax.get_xlim(), law.interval()
    assert left <= lower <= upper <= right
    assert right - left < 3 * (upper - lower) + 5
    assert 0 < ax.get_ylim()[1] < 10


def test_a_forest_keeps_labels_as_text(ax):
    labels = [r"$\nonsense{$", "a" * 200 + "end", "line\nbreak"]
    plot_distribution(Normal([0, np.nan, 2], 1).labelled(key=("$x_$", labels)), ax)
    shown = [tick.get_text() for tick in ax.get_yticklabels()]
    assert (shown[0], shown[1][-3:], shown[2]) == (labels[0], "end", "line break")
    assert len(shown[1]) < 30
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), [0, np.nan, 2])


def test_very_many_rows_are_sampled_and_ranked(ax):
    means = np.random.default_rng(0).normal(size=100_000)
    means[::7] = np.nan
    median = plot_distribution(Normal(means, 1), ax).lines[0].get_ydata()
    assert median.size <= 1000
    assert (np.diff(median) >= 0).all()
    assert "100,000" in ax.get_xlabel()


def test_a_vague_prior_does_not_hide_the_posterior(ax):
    left, right = plot_prior_posterior(Normal(0, 1e6), Normal(5, 1), ax, name="$a_$").get_xlim()
    assert -15 < left < 2 < 8 < right < 25


def test_nothing_to_draw_is_refused():
    with pytest.raises(InputError, match="missing value"):
        plot_distribution(Normal(np.nan, 1))
    with pytest.raises(InputError, match="no rows"):
        plot_distribution(Normal([], 1))


def test_a_new_figure_leaves_the_settings_alone():
    pyplot.switch_backend("agg")
    before = dict(mpl.rcParams)
    pyplot.close(Normal(0, 1).plot().figure)
    assert dict(mpl.rcParams) == before


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.slow
def test_a_ratio_of_counts_is_drawn_as_a_histogram(nested):
    a, b = ft.GammaPoisson(600, 10).predict(), ft.GammaPoisson(500, 10).predict()
    law = ft.ratio(ft.difference(a, b) if nested else a, b)
    with pytest.raises(ft.InputError, match="no density"):
        law.pdf(1.0)
    x, height = law.plot().lines[0].get_data()
    assert np.trapezoid(height, x) == pytest.approx(1, abs=0.02)
