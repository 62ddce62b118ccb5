"""Which rows count, and how the outcome is read."""

import numpy as np
import polars as pl
import pytest
from scipy.interpolate import BSpline

from foretell.errors import InputError
from foretell.formula import quantiles
from foretell.formula.design import learn_design
from foretell.formula.totals import add_up, group_totals
from foretell.tables.source import open_table
from foretell.threads import parallel_map

RICH = "y ~ bs(x, df=6) + g * poly(z, 2) + scale(x):z + (1 + z | shop)"


def rows(n=200, seed=0):
    rng = np.random.default_rng(seed)
    columns = {"y": rng.poisson(2, n), "x": rng.normal(size=n), "z": rng.gamma(2, size=n), "w": rng.integers(4, size=n)}
    return pl.DataFrame(columns | {"g": rng.choice(list("abc"), n), "shop": rng.integers(9, size=n)})


def block_of(formula, data, **roles):
    table = open_table(data).collect()
    return learn_design(formula, table, **roles).block(table)


def assert_same_design(one, other, table):
    assert one.names == other.names
    x = [design.new_rows(table).block().x @ np.linalg.inv(design.to_raw) for design in (one, other)]
    np.testing.assert_allclose(*x, atol=1e-11)
    np.testing.assert_allclose(one.spreads, other.spreads)
    np.testing.assert_allclose(one.factors[0].sds, other.factors[0].sds)
    np.testing.assert_array_equal(one.factors[0].levels, other.factors[0].levels)


def test_weight_two_is_the_row_twice_and_weight_zero_is_no_row():
    data = rows()
    ignored = data.head(1).with_columns(w=pl.lit(0, pl.Int64), g=pl.lit("_"), x=np.inf, shop=pl.lit(99, pl.Int64))
    weighted = learn_design(RICH, pl.concat([ignored, data]), freq_weights="w")
    repeated = learn_design(RICH, data[np.repeat(np.arange(200), data["w"])])
    assert_same_design(weighted, repeated, open_table(data).collect())


def test_row_order_and_incomplete_rows_change_nothing():
    data = rows()
    incomplete = data.head(300).with_columns(y=pl.lit(None, pl.Int64), g=pl.lit("_"), x=pl.col("x") * 9)
    other = pl.concat([incomplete, incomplete, data.reverse()])
    assert_same_design(learn_design(RICH, data), learn_design(RICH, other), open_table(data).collect())


@pytest.mark.parametrize("seed", range(8))
def test_knots_are_exact_quantiles_however_few_bins_fit(monkeypatch, seed):
    monkeypatch.setattr(quantiles, "MAX_BINS", 32)
    data = rows(2000, seed).with_columns(pl.col("x").pow(3).round(seed) + 1e9 * (seed % 2))
    (spline,) = learn_design("y ~ bs(x, df=7)", data, freq_weights="w").bases.values()
    expected = np.quantile(np.repeat(data["x"].to_numpy(), data["w"]), np.linspace(0, 1, 6))
    np.testing.assert_allclose(spline.knots[3:-3], expected, rtol=1e-15, atol=1e-15)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_splines_continue_along_their_tangents(degree):
    (spline,) = learn_design(f"y ~ bs(x, df=5, degree={degree})", rows()).bases.values()
    peer = BSpline(spline.knots, np.eye(6), degree)
    for end, step in [(spline.knots[0], -3), (spline.knots[-1], 7)]:
        np.testing.assert_allclose(
            spline(np.array([end + step]))[:, 0], (peer(end) + step * peer(end, 1))[1:], atol=1e-12
        )


def test_a_spline_of_mostly_zeros_is_finite():
    assert np.isfinite(block_of("y ~ bs(x, df=8)", {"y": range(20), "x": [0] * 12 + [1, 2] + [3] * 6}).x).all()


def test_blocks_from_threads_make_up_the_whole():
    data = rows().with_columns(pl.when(pl.col("y") != 3).then("x"), pl.when(pl.col("y") != 4).then("g"))
    table = open_table(pl.concat([data[:70], data[70:]], rechunk=False)).collect()
    design = learn_design("y ~ x + g * log(z) + offset(z) + offset(w) + (x | shop)", table, freq_weights="w")
    whole, blocks = design.block(table), parallel_map(lambda build: build(), design.blocks(table, 32))
    kept = data.with_row_index().filter(pl.col("w") > 0).drop_nulls()
    assert whole.x.flags.f_contiguous
    assert whole.dropped == sum(block.dropped for block in blocks) == (data["w"] > 0).sum() - kept.height
    np.testing.assert_array_equal(np.vstack([block.x for block in blocks]), whole.x)
    np.testing.assert_array_equal([whole.positions, whole.y, whole.weights], kept["index", "y", "w"].to_numpy().T)
    np.testing.assert_array_equal(whole.offset, kept["z"] + kept["w"])
    np.testing.assert_array_equal(whole.z[0][:, 1], kept["x"])
    np.testing.assert_array_equal(design.factors[0].levels[whole.codes[0]], kept["shop"])
    np.testing.assert_array_equal(whole.take(np.array([3])).x, whole.x[3:4])


def test_a_row_that_is_left_out_may_be_outside_a_domain():
    assert block_of("y ~ log(z) + x", {"y": [1, 2], "z": [0, 1], "x": [np.nan, 1]}).positions.tolist() == [1]


def test_narrow_floats_are_centred_in_full_precision():
    x = np.array([1e-4, 1000, 1001], dtype=np.float32)
    assert block_of("y ~ x", {"y": [1, 2, 3], "x": x}).x[0, 1] == float(x[0]) - 1000


def test_a_constant_column_is_exactly_zero():
    assert not block_of("y ~ x * z + scale(x)", {"y": [1, 2, 4], "x": 0.1, "z": [1, 2, 5]}).x[:, [1, 3, 4]].any()


@pytest.mark.parametrize(
    ("y", "event", "coded"),
    [
        ([True, False], "true", [1, 0]),
        ([False, False], "true", [0, 0]),
        ([1.0, 0.0], "1", [1, 0]),
        (["1", "0"], "1", [1, 0]),
        ([0, 0], None, [0, 0]),
        ([0, 1] * 200 + [2], None, [0, 1] * 200 + [2]),
        (["Yes", "no", "YES"], "Yes", [1, 0, 1]),
        (["no", "no"], "yes", [0, 0]),
        (["yes", "yes"], "yes", [1, 1]),
        (["yes", "zero"], "yes", [1, 0]),
        (["M", "F"], "M", [1, 0]),
        (["alive", "dead"], "dead", [0, 1]),
    ],
)
def test_yes_or_no_outcomes(y, event, coded):
    design = learn_design("y ~ 1", {"y": y})
    assert (design.event, design.binary) == (event, event is not None)
    assert design.block(open_table({"y": y}).collect()).y.tolist() == coded


def test_expressions_on_the_left():
    data = {"y": [2.0, 6.0], "n": [2, 2]}
    logged, plain = learn_design("log(y / n) ~ 1", data), learn_design("log1p(y) ~ 1", data)
    assert (logged.outcome, logged.log_outcome, plain.outcome, plain.log_outcome) == ("y / n", True, "log1p(y)", False)
    assert block_of("log(y / n) ~ 1", data).y.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("columns", "roles", "message"),
    [
        ({"s": [1, -1]}, {"freq_weights": "s"}, "'s' has -1 in row 2"),
        ({"s": [0, 0]}, {"freq_weights": "s"}, "no rows can be used"),
        ({"s": [1, 0]}, {"exposure": "s"}, "'s' has 0 in row 2.*above 0"),
        ({"s": [-1, 1]}, {"exposure": "s"}, "'s' has -1 in row 1"),
        ({"s": [3, 2.5]}, {"trials": "s"}, "2.5 in row 2.*whole numbers"),
        ({"s": [3, -3]}, {"trials": "s"}, "-3 in row 2"),
        ({}, {"trials": [3, 3]}, "give the column's name"),
        ({"y": [None, None]}, {}, "'y' is empty"),
        ({"y": [1, 1e200]}, {}, "row 2, too large"),
        ({"y": ["a", "b", "c"]}, {}, "exactly two labels"),
        ({"y": ["a", "a"]}, {}, "exactly two labels"),
    ],
)
def test_bad_rows(columns, roles, message):
    with pytest.raises(InputError, match=message):
        block_of("y ~ 1", {"y": [0, 2]} | columns, **roles)


def test_no_exposure_and_no_events_is_no_row():
    block = block_of("y ~ 1", {"y": [0, 2], "t": [0, 1]}, exposure="t")
    assert (block.positions.tolist(), block.dropped) == ([1], 0)


def test_an_update_appends_groups_and_keeps_the_basis():
    design = learn_design("y ~ scale(x) + (1 | shop)", {"y": [1, 2], "x": [0, 2], "shop": [5, 7], "k": "m"}, by="k")
    more = open_table({"y": [1, 2], "x": [1, 1], "shop": ["7", "1"], "k": ["a", "m"]})
    extended = design.extended(more)
    block = extended.block(more.collect())
    assert (extended.factors[0].levels.tolist(), extended.by_levels.tolist()) == (["5", "7", "1"], ["m", "a"])
    assert (block.codes[0].tolist(), block.by.tolist()) == ([1, 2], [1, 0])
    np.testing.assert_allclose((block.x @ np.linalg.inv(design.to_raw))[:, 1], 0, atol=1e-15)


def test_an_update_refuses_a_new_category():
    with pytest.raises(InputError, match=r"'d' in row 1.*\(1 \| g\)"):
        learn_design("y ~ g", rows()).extended(open_table({"y": [1], "g": ["d"]}))


@pytest.mark.parametrize("by", [None, "g", "shop"])
def test_totals_are_the_sums_of_the_block(by):
    data = rows().with_columns(pl.when(pl.col("y") != 3).then(pl.col("g", "shop")), n=pl.col("y") + pl.col("w"))
    roles = {"trials": "n", "freq_weights": "w", "by": by}
    block, (design, totals) = block_of("y ~ 1", data, **roles), group_totals("y ~ 1", data, **roles)
    codes = block.by if by else np.zeros(len(block), int)
    expected = [np.bincount(codes, block.weights * values) for values in (1, block.y, block.trials)]
    np.testing.assert_array_equal([totals.rows, totals.outcome, totals.size], expected)
    np.testing.assert_equal(design.by_levels, learn_design("y ~ 1", data, **roles).by_levels)
    assert (totals.count, totals.dropped) == (len(block), block.dropped)
    assert (totals.negative, totals.fractional, totals.above_trials) == (False, False, False)


def test_totals_flag_impossible_counts_and_extend_to_new_groups():
    design, _ = group_totals("y ~ 1", {"y": [1, 2], "g": ["b", "c"]}, by="g")
    design, totals = add_up(design, open_table({"y": [-1, 2.5], "g": ["c", "a"]}))
    assert (design.by_levels.tolist(), totals.outcome.tolist()) == (["b", "c", "a"], [0, -1, 2.5])
    assert (totals.negative, totals.fractional, totals.above_trials) == (True, True, True)
