"""Every route against a sampler's answers on the reference cases."""

import importlib.util
import sys
import warnings
from functools import cache

import numpy as np
import pytest

import foretell as ft
from tests.models.cases import NEW, gap, model_of, refit, rows_of
from tests.reference import load_case, needs_reference

PLAIN = ["cars", "iris", "mtcars", "quine", "ships", "stackloss", "trees", "warpbreaks", "wells"]
GROUPED = ["cbpp", "dyestuff2", "epil", "grouseticks", "ohio", "penicillin", "sleepstudy"]
needs_nutpie = pytest.mark.skipif(not importlib.util.find_spec("nutpie"), reason="nutpie is not installed")


@pytest.fixture
def without_nutpie(monkeypatch):
    monkeypatch.setitem(sys.modules, "nutpie", None)


@cache
def fitted(name, method):
    """The case, its model, the predictions, and whether the fit warned."""
    case, train, new = load_case(name)
    options = {key: case[key] for key in ("family", "priors", "trials", "exposure")}
    with warnings.catch_warnings(record=True, action="always", category=ft.AccuracyWarning) as caught:
        model = ft.fit(case["formula"], train, method=method, **options)
    return case, model, model.predict(new), any(each.category is ft.AccuracyWarning for each in caught)


def error_of(case, law):
    return np.abs(law.cdf(case["at"]) - case["cdf"]).max()


@needs_reference
@pytest.mark.usefixtures("without_nutpie")
class TestReferenceCases:
    @pytest.mark.parametrize("name", PLAIN + GROUPED)
    def test_default_predictions(self, name):
        case, model, law, warned = fitted(name, "auto")
        assert error_of(case, law) < (0.005 if name == "cars" else 0.01)
        assert np.abs(law.total().cdf(case["total_at"]) - case["total_cdf"]).max() < 0.015
        assert model.diagnostics.verdict != "doubtful"
        assert not warned

    @pytest.mark.parametrize("name", PLAIN + GROUPED)
    def test_default_coefficients(self, name):
        case, model, *_ = fitted(name, "auto")
        for coefficient, sd in case["coef_sd"].items():
            assert model.parameter(coefficient).mean() == pytest.approx(case["coef_mean"][coefficient], abs=0.1 * sd)
            assert model.parameter(coefficient).std() == pytest.approx(sd, rel=0.1)

    @pytest.mark.parametrize("name", [name for name in PLAIN + GROUPED if name != "grouseticks"])
    def test_leave_one_out(self, name):
        case, model, *_ = fitted(name, "auto")
        assert model.loo().elpd == pytest.approx(case["elpd_loo"], abs=0.5 + 0.001 * abs(case["elpd_loo"]))

    @pytest.mark.parametrize("method", ["laplace", "variational", "importance"])
    @pytest.mark.parametrize("name", PLAIN + GROUPED)
    @pytest.mark.slow
    def test_a_forced_route_has_an_honest_verdict(self, name, method):
        case, model, law, warned = fitted(name, method)
        assert model.diagnostics.method == method
        assert warned == (model.diagnostics.verdict == "doubtful")
        assert warned or error_of(case, law) <= 0.02

    @pytest.mark.parametrize(("name", "verdict"), [("iris", "doubtful"), ("wells", "good")])
    def test_the_verdict_on_laplace(self, name, verdict):
        assert fitted(name, "laplace")[1].diagnostics.verdict == verdict


@pytest.mark.parametrize("method", ["laplace", "variational", "importance"])
@pytest.mark.parametrize("kind", ["probability", "rate", "by_rate", "gaussian"])
def test_an_exact_model_can_take_any_route(kind, method):
    model = refit(kind, rows_of(kind), method=method)
    assert (model.diagnostics.method, model.diagnostics.verdict) == (method, "good")
    assert gap(model_of(kind).predict(NEW), model.predict(NEW)) < 0.01
    assert model.summary()["parameter"].to_list() == model_of(kind).summary()["parameter"].to_list()


@needs_nutpie
def test_nuts(tmp_path):
    exact = model_of("rate")
    model = refit("rate", rows_of("rate"), method="nuts")
    assert (model.diagnostics.method, model.diagnostics.verdict) == ("nuts", "good")
    assert gap(exact.predict(NEW), model.predict(NEW)) < 0.01
    assert model.loo().elpd == pytest.approx(exact.loo().elpd, abs=0.1)
    model.save(tmp_path / "model.foretell")
    assert gap(model.predict(NEW), ft.load(tmp_path / "model.foretell").predict(NEW)) == 0


@pytest.mark.usefixtures("without_nutpie")
def test_nuts_without_its_extra_says_what_to_install():
    with pytest.raises(ft.InputError, match="mcmc"):
        refit("poisson", rows_of("poisson"), method="nuts")


def test_exact_is_refused_where_there_is_no_exact_route():
    with pytest.raises(ft.InputError, match="exact"):
        refit("poisson", rows_of("poisson"), method="exact")


def test_the_verdict_of_by_is_the_worst_groups():
    rng = np.random.default_rng(0)
    x = rng.normal(size=420)
    y = np.r_[rng.random(400) < 0.5, x[400:] > 0]
    with pytest.warns(ft.AccuracyWarning, match="separated"):
        model = ft.fit("y ~ x", {"x": x, "y": y, "k": ["easy"] * 400 + ["separated"] * 20}, by="k", method="laplace")
    assert model.diagnostics.verdict == "doubtful"
