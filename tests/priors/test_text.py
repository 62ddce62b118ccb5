import random

import numpy as np
import pytest
from scipy import stats

import foretell as ft
from foretell.priors.text import make_prior, widened

PEERS = {
    "normal(1, 2.5)": stats.norm(1, 2.5),
    "half_normal(2)": stats.halfnorm(scale=2),
    "student_t(4, 1, 2)": stats.t(4, 1, 2),
    "lognormal(1, 0.5)": stats.lognorm(0.5, scale=np.e),
    "exponential(4)": stats.expon(scale=0.25),
    "gamma(3, 4)": stats.gamma(3, scale=0.25),
    "beta(2, 5)": stats.beta(2, 5),
    "uniform(-1, 3)": stats.uniform(-1, 4),
}


@pytest.mark.parametrize("text", PEERS)
def test_each_law_means_what_it_says(text):
    law, x = ft.prior(text), PEERS[text].ppf([0.01, 0.4, 0.99])
    np.testing.assert_allclose([law.cdf(x), law.pdf(x)], [PEERS[text].cdf(x), PEERS[text].pdf(x)], rtol=1e-12)
    assert str(law) == text
    assert ft.prior(law) is law


def test_spellings():
    assert ft.prior(" HalfNormal ( sd = 2. ) ") == ft.prior("half_normal(2)") != ft.prior("exponential(2)")
    assert ft.prior("normal(sd=2, mean=-1e-3)").parameters == (-0.001, 2)
    assert ft.prior("0.5") == ft.prior(0.5) == make_prior("fixed", 0.5)
    assert len({ft.prior("normal(0, 1)"), ft.prior("normal(-0.0, 1.0)"), ft.prior("lkj(2)")}) == 2


def test_a_conjugate_posterior_can_be_the_next_prior():
    assert ft.prior(ft.BetaBinomial(4, 28).parameter()) == ft.prior("beta(4, 28)")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("normal(0, -1)", "sd is -1; it must be above 0"),
        ("normal(0)", r"write normal\(mean, sd\)"),
        ("normal(0, mean=1)", r"write normal\(mean, sd\)"),
        ("normal(0, 1e999)", "finite"),
        ("normal(0, 1/2)", "plain number"),
        ("uniform(2, 1)", "above low"),
        ("cauchy(0, 1)", "no prior called 'cauchy'"),
        ("__import__('os').getcwd()", "cannot read"),
        ("1" * 501, "at most 500"),
        (None, "type NoneType"),
        (True, "type bool"),
    ],
)
def test_bad_priors(text, message):
    with pytest.raises(ft.InputError, match=message):
        ft.prior(text)


def test_any_text_gives_a_prior_that_reads_back_or_an_input_error():
    rng, accepted = random.Random(0), 0
    pieces = [*"()=,.-+e 0123456789_\n\0é٣²", "1e308", "1e-320", "nan", "inf", "sd=", "lkj", "normal", ""]
    for _ in range(5000):
        letters = list(rng.choice([*PEERS, "lkj(2)", "3.5"]))
        for _ in range(rng.randint(1, 3)):
            letters[rng.randrange(len(letters))] = rng.choice(pieces)
        try:
            law = ft.prior("".join(letters))
        except ft.InputError:
            continue
        accepted += 1
        assert ft.prior(str(law)) == law
    assert accepted > 100


@pytest.mark.parametrize(
    "text",
    ["normal(1, 2.5)", "half_normal(2)", "student_t(4, 1, 2)", "exponential(4)", "gamma(3, 4)", "uniform(-1, 3)"],
)
def test_widening_doubles_the_sd(text):
    assert widened(ft.prior(text), 2).std() == pytest.approx(2 * ft.prior(text).std())


def test_widening_the_others():
    assert [str(widened(ft.prior(text), 2)) for text in ("beta(8, 4)", "lkj(2)", "3")] == [
        "beta(2, 1)",
        "lkj(0.5)",
        "3",
    ]
