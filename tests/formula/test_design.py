"""The design matrix, against formulaic."""

import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pytest

from foretell.formula.design import Design, learn_design
from foretell.storage.archive import read_archive, write_archive
from foretell.storage.records import from_state, to_state
from foretell.tables.source import open_table


def sample(n=90, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "y": rng.gamma(3, size=n),
            "x": rng.uniform(1, 5, n),
            "z": rng.normal(3, 1, n),
            "my c": rng.uniform(1, 2, n),
            "a": rng.choice(list("pq"), n),
            "b": rng.choice(list("uvw"), n),
            "c": rng.choice(["M", "f", "10", "-"], n),
            "k": rng.integers(1, 4, n),
            "f": rng.integers(1, 4, n) * 1.0,
            "t": rng.random(n) > 0.5,
        }
    )


def raw_matrix(design, x):
    return np.linalg.solve(design.to_raw.T, x.T).T


def assert_matches_formulaic(right, data):
    expected = formulaic.model_matrix(f"y ~ {right}", data, context={"sqrt": np.sqrt, "log1p": np.log1p}).rhs
    source = open_table(data)
    design = learn_design(f"y ~ {right}", source)
    x = design.block(source.collect()).x
    assert design.names == tuple(expected.columns), right
    np.testing.assert_allclose(x, expected.to_numpy(float) @ design.to_raw, atol=1e-8, err_msg=right)
    if design.constant is not None:
        np.testing.assert_array_equal(x @ design.constant, 1)
    return design


@pytest.mark.parametrize(
    "right",
    [
        *["1", "x", "0 + x", "x - 1", "x + -1", "0 + x + 1", ".", ". - x - c", "a + b", "0 + a + b", "x * z", "x:z"],
        *["b:a", "a:b:c", "0 + a:b", "a + a:b:c", "x:a + z", "z:x + b*x", "b/x/a", "(a + b)/x", "0 + x:a + a"],
        *["(x + z + a)**2", "(x + z + a + b)**3 - a:b", "(a + x)*(b + z)", "x:z:a + z:a", "a*b*x*z", "0 + a*x"],
        *["bs(x, df=5)", "bs(x, 4) * a", "bs(x)", "bs(x, df=4, degree=1)", "bs(x, knots=[2, 3.5], degree=2)"],
        *["poly(x, 3)", "poly(x, 2):a", "poly(x, 2) * bs(z, df=4)", "poly(x, degree=2, raw=True)", "poly(x)"],
        *["`my c` + log(`my c`)", "I((x+1.50)*z**2/(-x)-(z-1e3))", "I(-x**2) + I(x - (z + 1)) + I((x*z)*x)"],
        *["C(k) + C(f) + t + C(t)", "scale(x) * center(z)", "I(scale(log(x))**2)", "sqrt(x) + log1p(x) + exp(z)"],
        *["x + I(x**2) + I(x**3)", "(x + I(x**2)) * a", "x + I(x*x) + I(x**2):b", "x * I(x**2)", "0 + x + I(x**2)"],
    ],
)
def test_names_and_columns_are_formulaics(right):
    assert_matches_formulaic(right, sample())


def test_random_formulas_are_formulaics():
    rng, data = np.random.default_rng(1), sample(40)
    atoms = ["x", "z", "a", "b", "C(k)", "log(x)", "I(x**2)", "poly(z, 2)"]

    def term(depth):
        if depth == 0 or rng.random() < 0.2:
            return rng.choice(atoms)
        return f"({term(depth - 1)} {rng.choice(['+', '+', ':', '*', '/'])} {term(depth - 1)})"

    for _ in range(60):
        assert_matches_formulaic(f"{rng.choice(['0', '1'])} + {term(2)} + {term(2)} - {term(0)}", data)


@pytest.mark.parametrize("right", ["x", "x * z", "0 + a + x", "b * x * z", "a / x", "x + I(x**2)", "(x + I(x**2)) * a"])
def test_a_shift_of_a_billion_changes_no_column(right):
    data = sample().assign(x=lambda d: (d.x * 1024).round() / 1024)
    tables = [open_table(frame).collect() for frame in (data, data.assign(x=data.x + 1e9))]
    near, far = (learn_design(f"y ~ {right}", table).block(table).x for table in tables)
    np.testing.assert_allclose(far, near, atol=1e-5)


def test_spreads_and_exact_centres():
    data = sample()
    design = learn_design("y ~ a * x + x * z + `my c`", data)
    spreads = dict(zip(design.names, design.spreads, strict=True))
    assert spreads["Intercept"] == spreads["a[T.q]"] == 1
    assert np.isnan([spreads["x"], spreads["my c"]]).all()
    assert spreads["a[T.q]:x"] == pytest.approx(data.x.std(ddof=0))
    assert spreads["x:z"] == pytest.approx(data.x.std(ddof=0) * data.z.std(ddof=0))
    assert design.block(open_table(data).collect()).x[:, design.names.index("x")].mean() == pytest.approx(0, abs=1e-14)


def test_there_is_no_constant_without_an_intercept_or_dummies():
    assert learn_design("y ~ 0 + x + a:z", sample()).constant is None


def test_a_saved_design_builds_identical_blocks(tmp_path):
    table = open_table(pl.from_pandas(sample())).collect()
    design = learn_design("log(y) ~ bs(x, 5) * a + poly(z, 2) + scale(-f) + offset(x / 2) + (x | b/k)", table, by="t")
    write_archive(tmp_path / "design", "design", to_state(design))
    loaded = from_state(Design, read_archive(tmp_path / "design")[1])
    np.testing.assert_equal(to_state(loaded.block(table)), to_state(design.block(table)))
    np.testing.assert_equal(loaded.to_raw, design.to_raw)
    assert (loaded.names, loaded.outcome, loaded.log_outcome) == (design.names, "y", True)
