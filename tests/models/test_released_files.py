"""Files that a released version wrote must open and predict as they did. Never write them again; add new ones."""

import json
from pathlib import Path

import numpy as np
import pytest

import foretell as ft
from tests.models.cases import NEW

FOLDER = Path(__file__).parents[1] / "fixtures" / "format_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_released_file_opens_whole(name):
    model, expected = ft.load(FOLDER / f"{name}.foretell"), EXPECTED[name]
    assert (model.formula, model.family, model.diagnostics.method) == tuple(expected["model"])
    assert model.priors == expected["priors"]
    np.testing.assert_allclose(model.predict(NEW).cdf(expected["at"]), expected["cdf"], atol=1e-6)
    np.testing.assert_allclose(model.summary()["mean"], expected["means"], rtol=1e-4, atol=1e-6)
    if "elpd" in expected:
        assert model.loo().elpd == pytest.approx(expected["elpd"], abs=0.05)
