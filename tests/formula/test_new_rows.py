"""Ways that rows to predict go wrong in other tools."""

import numpy as np
import pandas as pd
import pytest

import foretell as ft
from foretell.errors import InputError
from foretell.formula.design import learn_design
from foretell.tables.source import open_table

RNG = np.random.default_rng(0)
TRAIN = pd.DataFrame(
    {"y": RNG.poisson(3, 60), "x": RNG.uniform(1, 9, 60), "t": RNG.uniform(1, 2, 60), "k": [1, 3, 10] * 20}
).assign(shop=list("abcde") * 12)


def new(design, data, **options):
    return design.new_rows(open_table(data).collect(), **options)


def test_a_row_is_the_same_alone_shuffled_or_in_training():
    design = learn_design("y ~ bs(x, df=5) * C(k) + poly(t, 3) + scale(x):t + (x | shop)", TRAIN)
    x, order = design.block(open_table(TRAIN).collect()).x, RNG.permutation(60)
    np.testing.assert_array_equal(new(design, TRAIN.iloc[order]).block().x, x[order])
    np.testing.assert_array_equal(new(design, TRAIN).block(order).x, x[order])
    np.testing.assert_array_equal(new(design, TRAIN.iloc[7]).block().x, x[7:8])


def test_offset_and_exposure_come_from_the_new_rows():
    design = learn_design("y ~ offset(log(x))", TRAIN, exposure="t")
    block = new(design, {"x": [np.e], "t": [7]}).block()
    assert (block.offset, block.exposure, block.y) == ([1], [7], None)
    assert new(design, {"x": [1]}, sizes=False).block().exposure is None
    with pytest.raises(InputError, match="no column 't'"):
        new(design, {"x": [1]})


@pytest.mark.parametrize("trained", [int, float, str, "category"])
@pytest.mark.parametrize(
    "labels", [[10, 3], [10.0, 3.0], ["10", "3"], ["10.0", " 3"], pd.Categorical([10, 3], [10, 3])]
)
def test_labels_match_by_value(trained, labels):
    design = learn_design("y ~ 0 + C(k) + (1 | k) + (1 | shop:k)", TRAIN.astype({"k": trained}), by="k")
    block, known = new(design, {"k": labels, "shop": "b"}).block(), design.by_levels.astype(float)
    for codes in (block.x.argmax(axis=1), block.codes[0], block.by):
        assert known[codes].tolist() == [10, 3]
    assert design.factors[1].levels[block.codes[1]].tolist() == ["b:10", "b:3"]


def test_yes_matches_true_and_identifiers_stay_apart(tmp_path):
    design = learn_design(
        "y ~ 0 + ok + (1 | id)", {"y": [1, 2, 3, 4], "ok": ["no", "yes"] * 2, "id": ["007", "7", "1.50", "x"]}
    )
    (tmp_path / "new.csv").write_text("ok,id\nTRUE,7\nFALSE,1.50\nTRUE,007\n")
    block = new(design, tmp_path / "new.csv").block()
    assert block.x[:, 1].tolist() == [1, 0, 1]
    assert design.factors[0].levels[block.codes[0]].tolist() == ["7", "1.50", "007"]


def test_joined_labels_cannot_collide():
    design = learn_design("y ~ (1 | a:b)", {"y": [1, 2], "a": ["p:q", "p"], "b": ["r", "q:r"]})
    assert len(design.factors[0].levels) == 2


@pytest.mark.parametrize(
    ("formula", "roles", "data", "message"),
    [
        ("y ~ shop", {}, {"shop": ["a", "z"]}, r"'shop' has 'z' in row 2.*\(1 \| shop\)"),
        ("y ~ 1", {"by": "shop"}, {"shop": ["z"]}, r"'z' in row 1.*\(1 \| shop\)"),
        ("y ~ bs(log(x))", {}, {"x": [1, -1]}, r"log\(x\) in row 2"),
        ("y ~ x", {}, {"x": ["high"]}, "'high' in row 1"),
        ("y ~ x", {}, {"x": [1, -np.inf]}, "-inf in row 2"),
        ("y ~ x", {}, {"x": ["2024-01-01"]}, "holds dates, but"),
        ("y ~ 1", {"exposure": "t"}, {"t": [0]}, "above 0"),
        ("y ~ (1 | shop)", {}, {"x": [1]}, "no column 'shop'"),
    ],
)
def test_bad_new_rows_are_refused_at_once(formula, roles, data, message):
    design = learn_design(formula, TRAIN, **roles)
    with pytest.raises(InputError, match=message):
        new(design, data)


def test_a_respelled_group_in_a_file_is_not_a_new_group(tmp_path):
    (tmp_path / "new.csv").write_text("shop\nnew\nA\n")
    with pytest.raises(InputError, match=r"'A' in row 2.*known group"):
        new(learn_design("y ~ (1 | shop)", TRAIN), tmp_path / "new.csv")


def test_one_column_does_not_stand_in_for_another_in_the_other_case():
    with pytest.raises(InputError, match="no column 'X'"):
        new(learn_design("y ~ x + X", TRAIN.assign(X=TRAIN.t)), {"x": [1]})


def test_rows_with_a_missing_value_keep_their_places():
    design = learn_design("y ~ log(x) + C(k) + (x | shop)", TRAIN, exposure="t")
    data = {
        "x": [2, None, 2, 2, 2, 2],
        "k": [3, 3, None, 3, 3, 3],
        "shop": [*"bbb", None, *"bb"],
        "t": [2] * 4 + [None, 2],
    }
    rows = new(design, data)
    block = rows.block(slice(None))
    assert rows.missing.tolist() == [False, True, True, True, True, False]
    assert (block.codes[0].tolist(), block.exposure.tolist()) == ([1, 0, 0, 0, 0, 1], [2, 1, 1, 1, 1, 2])
    assert np.isfinite(np.hstack([block.x, *block.z])).all()
    np.testing.assert_array_equal(block.x[5], block.x[0])
    assert rows.block(np.array([1])).x.shape == (1, 4)


def test_each_unseen_label_is_its_own_group():
    design = learn_design("y ~ (1 + x | shop)", TRAIN)
    data = {"shop": ["q", "a", "p", "q"], "x": 2}
    assert new(design, data).block().codes[0].tolist() == [6, 0, 5, 6]
    assert new(design, data, effects="new").block().codes[0].tolist() == [7, 5, 6, 7]
    assert new(design, {"x": [2, 2]}, effects="new").block().codes[0].tolist() == [5, 6]
    assert new(design, {}, effects="zero").block().z[0].tolist() == [[0, 0]]
    with pytest.raises(InputError, match="choose 'fitted'"):
        new(design, data, effects="none")


def test_no_new_rows():
    design = learn_design("y ~ bs(x) * shop + (1 | shop:k)", TRAIN)
    assert new(design, TRAIN.head(0)).block().x.shape == (0, len(design.names))


@pytest.mark.parametrize(("formula", "by"), [("y ~ (1 | shop)", None), ("y ~ x", "shop"), ("y ~ 1", "shop")])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_an_update_does_not_split_a_group_by_its_spelling(tmp_path, formula, by, family):
    (tmp_path / "more.csv").write_text("y,x,shop\n1,2,new\n3,4,A\n")
    with pytest.raises(InputError, match=r"'A' in row 2.*known group"):
        ft.fit(formula, TRAIN, family=family, by=by).update(tmp_path / "more.csv")


def test_yes_for_a_boolean_predictor_names_the_cure():
    with pytest.raises(InputError, match="write true and false"):
        new(learn_design("y ~ open", TRAIN.assign(open=TRAIN.x > 5)), {"open": ["yes", "no"]})
