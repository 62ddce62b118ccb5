import numpy as np
import pytest

from foretell.errors import InputError
from foretell.formula import parse
from foretell.formula.design import learn_design
from foretell.tables.source import open_table

DATA = {"y": [1, 2, 4, 3], "x": [1.0, 2, 3, 5], "z": [2, 1, 0, 4], "a": list("ppqq"), "b": list("uvuv")}


def factors(right):
    return [(f.name, f.columns, f.terms) for f in learn_design(f"y ~ {right}", DATA).factors]


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("(1 | a)", [("a", ("Intercept",), ((0,),))]),
        ("(x | a)", [("a", ("Intercept", "x"), ((0, 1),))]),
        ("(1 + x || a)", [("a", ("Intercept", "x"), ((0,), (1,)))]),
        ("(x - 1 | a)", [("a", ("x",), ((0,),))]),
        ("(1 | a) + (0 + x + z | a)", [("a", ("Intercept", "x", "z"), ((0,), (1, 2)))]),
        ("(0 + b | a)", [("a", ("b[u]", "b[v]"), ((0, 1),))]),
        ("(b | a)", [("a", ("Intercept", "b[T.v]"), ((0, 1),))]),
        ("(1 | a/b)", [("a", ("Intercept",), ((0,),)), ("a:b", ("Intercept",), ((0,),))]),
        ("(1 | a:b) + (0 + x | b:a)", [("a:b", ("Intercept", "x"), ((0,), (1,)))]),
        ("(1 | a) + (1 | b) - (1 | a)", [("b", ("Intercept",), ((0,),))]),
    ],
)
def test_grouping_terms(right, expected):
    assert factors(right) == expected


def test_a_dot_leaves_out_the_columns_that_have_another_job():
    data = DATA | {"n": [9] * 4, "Age": [3, 1, 2, 2]}
    assert learn_design("log(y) ~ . - age + offset(z) + (1 | a)", data, trials="n", by="b").names == ("Intercept", "x")


def test_names_may_have_dots_and_any_script():
    assert parse("Sepal.Length ~ größe + आयु + `a+b`").terms[1:] == (("größe",), ("आयु",), ("a+b",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ __import__('os')", "no function '__import__'"),
        ("y ~ x.__class__", "no column"),
        ("y ~ np.log(x)", "no function 'np.log'"),
        ("x + z", "no outcome"),
        ("~ x", "no outcome"),
        ("1 ~ x", "uses no column"),
        ("y ~", "ends where a term"),
        ("y ~ x ~ z", "character 7"),
        ("y ~ unit price", "backquotes"),
        ("y ~ (x", "ends where '\\)'"),
        ("y ~ x | a", "in brackets"),
        ("y ~ x**2", r"I\(x \*\* 2\)"),
        ("y ~ 2 * x", "only 0 and 1"),
        ("y ~ y + x", "also among the predictors"),
        ("y ~ x - typo", "no column 'typo'"),
        ("y ~ x:(1 | a)", "cannot be part of another term"),
        ("y ~ x:offset(z)", "cannot be part of another term"),
        ("y ~ (0 | a)", "no effects"),
        ("y ~ (1 | log(x))", "cannot group by"),
        ("y ~ (1 | a) + (x | a)", "'Intercept' is in two terms"),
        ("y ~ log(x, 2)", "one argument"),
        ("y ~ log(bs(x))", "term of its own"),
        ("y ~ bs(x, df=2)", "below its degree"),
        ("y ~ bs(x, df=1000000000)", "from 1 to 200"),
        ("y ~ bs(x, knots=[9])", "knot outside"),
        ("y ~ poly(x, 4)", "at least 5 different values"),
        ("y ~ log(a)", "'p' in row 1"),
        ("y ~ log(z)", r"log\(z\) in row 3, where 'z' is 0"),
        ("log(z) ~ x", r"log\(z\) in row 3"),
        ("y ~ sqrt(z - 1)", "row 3.*from 0 up"),
        ("y ~ I(x / z)", "x / z in row 3"),
        ("y ~ I(x + 9**9**9**9)", "cannot compute"),
        ("y ~ " + "x + " * 2500 + "x", "limit of 10,000"),
        ("y ~ " + "(" * 51 + "x" + ")" * 51, "over 50 deep"),
        ("y ~ I(" + "-" * 3000 + "x)", "over 50 deep"),
        ("y ~ I(x" + "**x" * 3000 + ")", "over 50 deep"),
        ("y ~ " + "*".join(f"v{n}" for n in range(40)), "limit"),
        ("y ~ (" + "+".join(f"v{n}" for n in range(900)) + ")**8", "limit"),
        ("y ~ bs(x, 200) * bs(z, 200)", "over the limit of 5,000"),
        (None, "give it as text"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_formulas(text, message):
    with pytest.raises(InputError, match=message):
        learn_design(text, DATA).block(open_table(DATA).collect())


def test_formulas_at_the_limits_work():
    table = open_table(DATA).collect()
    design = learn_design("y ~ 0 + " + "I(" * 50 + "x" + ")" * 50 + " + I(x" + " + x" * 2000 + ")", table)
    np.testing.assert_array_equal(design.block(table).x[0], [1, 2001])


def test_too_many_categories_point_to_a_grouping_term():
    with pytest.raises(InputError, match=r"6,000 columns.*\(1 \| id\)"):
        learn_design("y ~ id", {"y": np.ones(6000), "id": [f"p{n}" for n in range(6000)]})


def test_any_text_gives_a_design_or_an_input_error():
    rng, table, accepted = np.random.default_rng(0), open_table(DATA).collect(), 0
    atoms = [
        "x",
        "z",
        "a",
        "b",
        "0",
        "1",
        ".",
        "(1|a)",
        "C(z)",
        "bs(x,4)",
        "poly(z,2)",
        "offset(x)",
        "I(x**2)",
        "(x+a)",
    ]
    noise = [*"()()|~,=`'[]²٣\0 ", "||", "**2", "log(", "scale(", "I(", "bs(", "df=", "1e999", "knots=[", "y"]
    for _ in range(2000):
        words = [word for _ in range(rng.integers(1, 5)) for word in (rng.choice(list("++-*:/")), rng.choice(atoms))]
        words = ["y", "~", *words[1:]]
        for _ in range(rng.integers(3)):
            words.insert(rng.integers(len(words) + 1), rng.choice(noise))
        try:
            design = learn_design("".join(words), table)
            x = design.block(table).x
        except InputError:
            continue
        accepted += 1
        assert np.isfinite(x).all()
        assert x.shape[1] == len(design.names) == len(design.to_raw) == len(design.spreads)
    assert 200 < accepted < 1800
