import numpy as np
import pytest

import foretell as ft


@pytest.fixture(scope="module")
def model():
    rng, n = np.random.default_rng(0), 60
    rows = {
        "sold": rng.poisson(8, n),
        "promo": rng.random(n) < 0.4,
        "open": rng.integers(2, size=n),
        "size": rng.choice([2, 10, 30], n),
        "day": np.datetime64("2024-01-01") + np.arange(n),
        "hours": np.tile([4, 8, 12], n // 3),
    }
    return ft.fit("sold ~ promo + open + C(size) + day", rows, family="poisson", exposure="hours")


@pytest.mark.parametrize(
    ("column", "labels"), [("promo", ["False", "True"]), ("open", ["0", "1"]), ("size", ["2", "10", "30"])]
)
def test_columns_with_nothing_between_their_values_get_separate_bars(model, ax, column, labels):
    model.plot(column, ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == labels
    assert np.isfinite(ax.collections[3].get_offsets()).sum() == 2 * 60
    assert ax.get_ylabel() == "sold per 8 hours"


@pytest.mark.parametrize(("column", "span"), [("day", 59), ("hours", 8)])
def test_ribbons_span_the_data(model, ax, column, span):
    assert np.ptp(model.plot(column, ax=ax).lines[0].get_xydata()[:, 0]) == span
