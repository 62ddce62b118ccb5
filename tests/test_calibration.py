"""A quick slice of `python -m benchmarks.calibration`."""

import sys

import numpy as np
import pytest

from benchmarks.calibration import OWN_PRIORS, run_cell


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("family", OWN_PRIORS)
@pytest.mark.slow
def test_intervals_cover_data_simulated_from_the_prior(family, grouped, monkeypatch):
    monkeypatch.setitem(sys.modules, "nutpie", None)
    cell = run_cell(family, grouped, rows=10, sets=12 if grouped else 40)
    assert not cell.crashes
    assert not cell.doubtful
    assert np.isfinite(cell.coverage).all()
    assert cell.worst_score < 4
