import numpy as np
import pytest
from scipy import stats

import foretell as ft
from foretell.inference import chains
from foretell.inference.routes import nuts
from tests.models.cases import fit, table


class Captured(Exception):
    """Carries the log density out of the fit, in place of sampling from it."""


def capture(model, start, *_, **__):
    raise Captured(model, start)


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + (1 + x | g)", "y ~ x + (1 | g) + (1 + x || h)"])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "negative_binomial"])
def test_the_samplers_gradient_matches_differences(family, formula, monkeypatch):
    monkeypatch.setattr(nuts, "run_chains", capture)
    data = table(family, 24, spread=0.5)
    with pytest.raises(Captured) as caught:
        fit(family, formula, data, freq_weights="day", priors={"x": "student_t(3, 0, 1)"}, method="nuts")
    assert_gradient_matches_differences(*caught.value.args)


def test_the_gradient_of_a_custom_model_matches_differences(monkeypatch):
    def line(theta, rows):
        return stats.norm(theta["slope"] * rows["x"], theta["sigma"])

    monkeypatch.setattr(chains, "run_chains", capture)
    priors = {"slope": "uniform(-2, 2)", "sigma": "exponential(1)"}
    with pytest.raises(Captured) as caught:
        ft.fit_custom(line, table("gaussian"), outcome="y", priors=priors, method="nuts")
    assert_gradient_matches_differences(*caught.value.args)


def assert_gradient_matches_differences(log_density, start):
    position = start + np.random.default_rng(0).normal(0, 0.3, len(start))
    steps = 1e-5 * np.eye(len(start))
    differences = [(log_density(position + step)[0] - log_density(position - step)[0]) / 2e-5 for step in steps]
    np.testing.assert_allclose(log_density(position)[1], differences, rtol=1e-5, atol=1e-5)
