from pathlib import Path

import numpy as np
import pytest

import foretell as ft
from foretell.conjugate import restore
from foretell.storage.archive import read_archive

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODELS = {
    "beta_binomial": ft.BetaBinomial(4, 28),
    "gamma_poisson": ft.GammaPoisson([9, 2], 4),
    "gamma_exponential": ft.GammaExponential(3, 20),
    "normal_normal": ft.NormalNormal(0, np.inf, 2),
    "normal_inverse_gamma": ft.NormalInverseGamma(5, 4, 1.5, 0.1),
    "dirichlet_multinomial": ft.DirichletMultinomial([13, 8, 4]),
    "linear_model": ft.LinearModel(2, 0.5, triangle=np.array([[2.0, 1, 3], [0, 1, 2], [0, 0, 0.5]])),
}


def opened(path):
    kind, state = read_archive(path)
    assert kind == "conjugate"
    return restore(state)


@pytest.mark.parametrize("name", MODELS)
def test_saved_models_come_back_equal(name, tmp_path):
    MODELS[name].save(tmp_path / "model.foretell")
    assert opened(tmp_path / "model.foretell") == MODELS[name]


@pytest.mark.parametrize("name", MODELS)
def test_files_of_the_first_format_still_open(name):
    assert opened(FIXTURES / f"conjugate_{name}.foretell") == MODELS[name]


def test_predictions_are_identical_after_loading(tmp_path):
    X = np.random.default_rng(0).normal(size=(9, 3))
    model = ft.LinearModel(2, 1).update(X, X.sum(axis=1))
    model.save(tmp_path / "model.foretell")
    np.testing.assert_array_equal(
        opened(tmp_path / "model.foretell").predict(X).interval(), model.predict(X).interval()
    )


ONE = np.array(1.0)


@pytest.mark.parametrize(
    "state",
    [
        None,
        {"model": "Mystery", "fields": {}},
        {"model": "BetaBinomial", "fields": {"alpha": ONE}},
        {"model": "BetaBinomial", "fields": {"alpha": ONE, "beta": ONE, "gamma": ONE}},
        {"model": "BetaBinomial", "fields": {"alpha": ONE, "beta": -ONE}},
        {"model": "BetaBinomial", "fields": {"alpha": ONE, "beta": {"a": 1}}},
        {"model": "BetaBinomial", "fields": {"alpha": np.ones(2), "beta": np.ones(3)}},
        {"model": "LinearModel", "fields": {"prior_sd": ONE, "noise_sd": ONE, "triangle": np.ones((2, 3))}},
    ],
)
def test_foreign_states_are_refused(state):
    with pytest.raises(ft.InputError):
        restore(state)
