import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize, stats

import foretell as ft
from foretell.distributions.beta import Beta
from foretell.distributions.beta_binomial import BetaBinomialLaw
from foretell.distributions.gamma import Gamma
from foretell.distributions.negative_binomial import NegativeBinomial
from foretell.distributions.normal import Normal
from foretell.distributions.poisson import Poisson
from tests.mixture import Mixture


def test_arguments_broadcast_with_rows_last():
    law = Poisson([1, 5, 9])
    x = np.array([[-np.inf], [-1], [0], [2.5], [np.inf], [np.nan]])
    np.testing.assert_allclose(law.cdf(x), stats.poisson([1, 5, 9]).cdf(x))
    np.testing.assert_array_equal(law.pmf(x)[[0, 1, 3, 4]], 0)
    np.testing.assert_array_equal(law[0].ppf([0, 1]), [0, np.inf])
    assert law.rvs(4, rng=0).shape == (4, 3)
    assert type(law[1].rvs(rng=0)) is float


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda law: law.pdf(1), "use pmf"),
        (lambda law: Normal(0, 1).pmf(1), "use pdf"),
        (lambda law: law.cdf("many"), "x must be a number"),
        (lambda law: law.cdf([1, 2]), r"x \(2,\), rows \(3,\)"),
        (lambda law: law.ppf([0.5, 95, 0.1]), "q is 95 at index 1"),
        (lambda law: law.interval(95), "such as 0.95"),
        (lambda law: law.rvs(-1), "size is -1"),
        (lambda law: law.rvs(rng="seven"), "rng is 'seven'"),
        (lambda law: law.best_quantity(cost_under=-1, cost_over=1), "cost_under is -1"),
        (lambda law: law.best_quantity(cost_under=0, cost_over=0), "at least one cost"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ft.InputError, match=message):
        call(Poisson([1, 5, 9]))


def test_answers_can_be_changed_without_changing_the_law():
    law = Normal([1.0, 2.0], 1)
    for answer in (law.mean(), law.mode(), law.median()):
        answer += 1
    np.testing.assert_array_equal(law.mean(), [1, 2])


def test_no_rows():
    for law in (Poisson([1, 2])[:0], NegativeBinomial(2, [1, 2])[:0], BetaBinomialLaw([3, 4], 1, 1)[:0]):
        assert law.to_frame().shape == (0, 5)
        assert law.cdf(1).shape == law.crps(1).shape == law.expect(np.sqrt).shape == (0,)
        assert "0 rows" in repr(law)


def test_tables_keep_their_library_and_labels():
    law = Normal([1, 2, 3], 2).labelled(frames=pd.DataFrame, key=("shop", ["a", "<b>", "c"]))
    table = law[[False, True, True]].to_frame(0.5)
    assert list(table.columns) == ["shop", "mean", "sd", "lower", "median", "upper"]
    assert table["shop"].tolist() == ["<b>", "c"]
    np.testing.assert_allclose(table["upper"], stats.norm([2, 3], 2).ppf(0.75))
    assert "&lt;b&gt;" in law._repr_html_()
    assert isinstance(Normal(0, 1).to_frame(), pl.DataFrame)


def test_repr_of_many_rows_is_short():
    lines = repr(Poisson(np.arange(1.0, 1e6 + 1))).splitlines()
    assert len(lines) == 13
    assert lines[-1].split()[:2] == ["999999", "1000000"]


@pytest.mark.parametrize("seed", range(30))
def test_mode_hdi_and_best_quantity_of_counts_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    a, b, mean = 10 ** rng.uniform(-0.4, 1.6, 3)
    law = [NegativeBinomial(a, mean), BetaBinomialLaw(np.ceil(3 * mean), a, b), Poisson(5 * mean)][seed % 3]
    counts, level = np.arange(law.isf(1e-14) + 1), rng.choice([0.5, 0.8, 0.95])
    masses = law.pmf(counts)
    assert law.mode() == ft.Distribution._mode(law) == masses.argmax()
    for length in range(1, counts.size + 1):
        held = np.convolve(masses, np.ones(length), mode="valid")
        if held.max() >= level:
            break
    assert law.hdi(level) == (held.argmax(), held.argmax() + length - 1)
    under, over = rng.uniform(0.1, 9, 2)
    gap = counts[:, None] - counts
    costs = masses @ np.where(gap > 0, under * gap, -over * gap)
    assert law.best_quantity(cost_under=under, cost_over=over) == costs.argmin()


def test_continuous_hdi_has_equal_density_at_its_ends():
    law = Gamma([3, 40], 2)
    lower, upper = law.hdi(0.9)
    np.testing.assert_allclose(law.pdf(lower), law.pdf(upper), rtol=1e-6)
    assert Gamma(0.7, 1).hdi(0.9) == pytest.approx((0, stats.gamma(0.7).ppf(0.9)))
    assert Beta(5, 0.6).hdi(0.9) == pytest.approx((stats.beta(5, 0.6).ppf(0.1), 1))


def test_mode_is_the_highest_of_several_peaks():
    law = Mixture([2, 1], Normal([0, 4], [1, 0.3]))
    assert law.mode() == pytest.approx(optimize.minimize_scalar(lambda x: -law.pdf(x), (3.9, 4, 4.1)).x, abs=1e-6)


def test_lopsided_costs_keep_their_digits():
    assert Normal(0, 1).best_quantity(cost_under=1e20, cost_over=1) == pytest.approx(stats.norm.isf(1e-20))
