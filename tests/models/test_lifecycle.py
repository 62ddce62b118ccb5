"""Updating, saving and loading."""

import numpy as np
import polars as pl
import pytest

import foretell as ft
from tests.models.cases import KINDS, NEW, fit, gap, model_of, refit, rows_of, table

WITHOUT_ROWS = ("gaussian", "lognormal", "probability", "rate", "by_rate", "by_gaussian")


@pytest.fixture
def reloaded(tmp_path):
    def reload(model, **options):
        model.save(tmp_path / "model.foretell", **options)
        return ft.load(tmp_path / "model.foretell")

    return reload


def halves(kind):
    """The second part brings groups of `g` and of `site` that the first lacks."""
    data = rows_of(kind)
    early = (pl.col("site") == "p") & (pl.col("g") != "a")
    return data.filter(early), data.filter(~early)


@pytest.mark.parametrize("kind", KINDS)
def test_two_updates_equal_one_fit(kind, reloaded):
    first, second = halves(kind)
    whole, start = model_of(kind), refit(kind, first)
    tolerance = 1e-9 if whole.diagnostics.verdict == "exact" else 0.005
    updated = start.update(second[:9]).update(second[9:])
    assert gap(whole.predict(NEW), updated.predict(NEW)) < tolerance
    assert (start.rows, updated.rows) == (len(first), whole.rows)
    assert updated.loo().elpd == pytest.approx(whole.loo().elpd, abs=0.2)
    later = reloaded(start).update(second, previous=None if kind in WITHOUT_ROWS else first)
    assert gap(whole.predict(NEW), later.predict(NEW)) < tolerance


@pytest.mark.parametrize("kind", ["poisson", "grouped_gaussian"])
def test_an_update_that_needs_the_old_rows_asks_for_them(kind, reloaded):
    loaded = reloaded(model_of(kind))
    with pytest.raises(ft.InputError, match="previous"):
        loaded.update(rows_of(kind))
    with pytest.raises(ft.InputError, match="previous"):
        loaded.update(rows_of(kind), previous=rows_of(kind)[:10])


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_an_update_keeps_priors_bases_and_family(family):
    start = ft.fit("y ~ scale(x)", table(family))
    updated = start.update(table(family, seed=1).with_columns(pl.col("x") + 1))
    assert (updated.family, updated.priors) == (start.family, start.priors)
    centre = {"x": [table(family)["x"].mean()]}
    assert updated.predict_mean(centre).median() == pytest.approx(
        (np.exp if family == "poisson" else float)(updated.parameter("Intercept").median()), rel=1e-3
    )


def test_an_update_takes_another_kind_of_table():
    first, second = halves("poisson")
    updated = refit("poisson", first.to_pandas()).update(second.select("x", "y").to_dict(as_series=False))
    assert gap(model_of("poisson").predict(NEW), updated.predict(NEW)) < 0.005


@pytest.mark.parametrize("kind", ["gaussian", "poisson"])
def test_an_update_checks_its_rows(kind):
    model = fit(kind, "y ~ site", table(kind))
    with pytest.raises(ft.InputError, match="elsewhere"):
        model.update({"y": [1], "site": ["elsewhere"]})
    with pytest.raises(ft.InputError, match="'y'"):
        model.update({"site": ["p"]})
    with pytest.warns(ft.DataWarning):
        assert model.update({"y": [1, None], "site": ["p", "p"]}).rows == model.rows + 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_model_gives_identical_answers(kind, reloaded):
    def answers(model):
        law = model.predict(NEW)
        laws = law, law.total(), law.plug_in(), model.predict_mean(NEW), model.prior_predictive(NEW)
        return np.hstack([*(each.cdf(1) for each in laws), law.rvs(rng=1), model.summary()["upper"]])

    model = model_of(kind)
    loaded = reloaded(reloaded(model))
    np.testing.assert_array_equal(answers(loaded), answers(model))
    assert (loaded.priors, loaded.diagnostics, repr(loaded)) == (model.priors, model.diagnostics, repr(model))
    for check in (loaded.loo, loaded.check, lambda: loaded.forecast_check("day")):
        with pytest.raises(ft.InputError, match="keep_rows"):
            check()
    np.testing.assert_array_equal(reloaded(model, keep_rows=True).loo().pointwise, model.loo().pointwise)


@pytest.mark.parametrize("formula", ["y ~ bs(x, df=5) * site + offset(log(n))", "y ~ poly(x, 2) + (1 + x || site/g)"])
def test_a_rich_formula_survives_saving(formula, reloaded):
    model = fit("gaussian", formula, table("gaussian"), priors={"coef": "student_t(3, 0, 2)"})
    np.testing.assert_array_equal(reloaded(model).predict(NEW).cdf(1), model.predict(NEW).cdf(1))


@pytest.mark.parametrize(
    ("family", "formula"), [("gaussian", "y ~ x"), ("gamma", "y ~ x"), ("gamma", "y ~ x + (1 | g)")]
)
def test_a_file_holds_no_training_rows_unless_asked(family, formula, tmp_path):
    data, path = table(family, 200), tmp_path / "model.foretell"
    model = fit(family, formula, data)

    def values_found(keep_rows):
        model.save(path, keep_rows=keep_rows)
        content = path.read_bytes()
        return sum(value.tobytes() in content for value in data.select("x", "y").to_numpy().ravel())

    assert values_found(keep_rows=True) == 400
    assert values_found(keep_rows=False) <= 4  # a column's range may be kept


def test_damaged_files_are_refused_or_still_work(tmp_path):
    path, rng = tmp_path / "model.foretell", np.random.default_rng(0)
    model_of("grouped_poisson").save(path)
    whole, expected = path.read_bytes(), model_of("grouped_poisson").predict(NEW).mean()
    for at in rng.integers(len(whole), size=40):
        path.write_bytes(whole[:at])
        with pytest.raises(ft.InputError):
            ft.load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            loaded = ft.load(path)
        except ft.InputError:
            continue
        np.testing.assert_array_equal(loaded.predict(NEW).mean(), expected)


def test_saving_never_overwrites_the_data(tmp_path):
    table("gaussian").write_csv(path := tmp_path / "rows.csv")
    with pytest.raises(ft.InputError, match=r"rows\.csv"):
        fit("gaussian", "y ~ x", path).save(path)
    assert len(pl.read_csv(path)) == 64


@pytest.mark.parametrize("library", ["dict", "pandas"])
def test_changing_the_data_afterwards_changes_no_answer(library):
    data = {name: table("poisson")[name].to_numpy().copy() for name in "xy"}
    data = pl.DataFrame(data).to_pandas() if library == "pandas" else data
    model = refit("poisson", data)
    if library == "pandas":
        data.loc[:9, "x"] = 50.0
    else:
        data["x"][:10] = 50.0
    assert model.loo().elpd == pytest.approx(model_of("poisson").loo().elpd)
