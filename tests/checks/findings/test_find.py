"""Findings from predictives whose parameters are known, so that no fit is involved."""

import numpy as np
import pytest
from scipy import stats

from foretell.checks.findings import Evidence, find
from foretell.checks.findings.residuals import Residuals
from foretell.distributions.binomial import Binomial
from foretell.distributions.normal import Normal
from foretell.distributions.poisson import Poisson
from foretell.scores.validation import Validation

ROWS = 500
STANDARD = Normal(np.zeros(ROWS), 1)


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def evidence(y, law, *, predictors=None, groups=None, advice=None, weights=None):
    scores = law.logpmf(y) if law.discrete else law.logpdf(y)
    validation = Validation(np.asarray(y, float), scores, lambda: law, weights)
    return Evidence(validation, predictors or {}, groups or {}, advice or {}, lambda row: f"row {row + 1}")


def kinds(*arguments, **options):
    return [finding.kind for finding in find(evidence(*arguments, **options))]


def test_scores_of_counts_are_expectations_over_their_step():
    y = np.arange(7)
    scores = Residuals.of(evidence(y, Poisson(np.full(7, 2.0))))
    ends = stats.norm.ppf(stats.poisson.cdf([y - 1, y], 2)).T
    for found, f in [(scores.shift, lambda z: z), (scores.size, abs), (scores.square, np.square)]:
        np.testing.assert_allclose(found, [stats.norm.expect(f, lb=a, ub=b, conditional=True) for a, b in ends], 1e-6)


def test_an_outlier_is_named_by_its_input_row(rng):
    y = rng.normal(size=ROWS)
    y[:10], y[41] = np.nan, 60
    (finding,) = find(evidence(y, STANDARD, advice={"outliers": "Use student_t."}))
    assert "row 42 has 60 where -1.96 to 1.96 was expected" in finding.evidence
    assert (finding.kind, finding.advice) == ("outliers", "Use student_t.")


@pytest.mark.parametrize(("scale", "kind"), [(0.7, "underdispersion"), (1.4, "overdispersion"), (50, "overdispersion")])
def test_the_wrong_spread_is_one_finding(rng, scale, kind):
    assert kinds(scale * rng.normal(size=ROWS), STANDARD) == [kind]


def test_a_curve_names_its_column(rng):
    x, other = rng.normal(size=(2, ROWS))
    y = 0.4 * np.sin(3 * x) + 0.95 * rng.normal(size=ROWS)
    columns = {"other": other, "dose": 1e9 + x, "constant": np.ones(ROWS), "flag": 1.0 * (x > 0)}
    (finding,) = find(evidence(y, STANDARD, predictors=columns))
    assert finding.kind == "nonlinearity"
    assert "'dose'" in finding.evidence
    assert "'other'" not in finding.evidence


def test_a_step_is_drift(rng):
    assert kinds(0.9 * rng.normal(size=ROWS) + np.repeat([-0.4, 0.4], ROWS // 2), STANDARD) == ["drift"]


def test_dependence_is_found_in_interleaved_series(rng):
    shocks = rng.normal(size=ROWS + 10)
    (finding,) = find(
        evidence(0.9 * shocks[10:] + 0.44 * shocks[:-10], STANDARD, groups={"shop": np.arange(ROWS) % 10})
    )
    assert finding.kind == "serial_dependence"
    assert "'shop'" in finding.evidence


@pytest.mark.parametrize("law", [STANDARD, Poisson(np.full(ROWS, 2.0)), Binomial(1, np.full(ROWS, 0.4))], ids="npb")
@pytest.mark.parametrize(("size", "known"), [(ROWS, False), (50, False), (10, True), (5, True)])
@pytest.mark.parametrize("step", [1, -1])
def test_sorting_by_the_outcome_is_no_finding(rng, law, size, known, step):
    y = np.sort(law.rvs(rng=rng).reshape(-1, size)).ravel()[::step]
    assert kinds(y, law, groups={"g": np.arange(ROWS) // size} if known else {}) == []


def test_short_sorted_stretches_are_no_finding_but_a_steep_trend_hides_nothing(rng):
    assert kinds(np.sort(rng.normal(size=(100, 5))).ravel(), STANDARD) == []
    shocks, trend = rng.normal(size=ROWS + 1), 0.5 * np.arange(ROWS)
    assert kinds(trend + 0.9 * shocks[1:] + 0.44 * shocks[:-1], Normal(trend, 1)) == ["serial_dependence"]


def test_a_tally_is_judged_like_its_rows(rng):
    y = rng.poisson(4, ROWS) * (rng.random(ROWS) > 0.15)
    values, weights = np.unique(y, return_counts=True)
    tally = find(evidence(values, Poisson(np.full(values.size, y.mean())), weights=weights.astype(float)))
    assert tally == find(evidence(y, Poisson(np.full(ROWS, y.mean()))))
    assert "excess_zeros" in [finding.kind for finding in tally]


def test_trifles_in_a_large_table_are_no_finding(rng):
    x, noise = rng.normal(size=(2, 300_000))
    assert kinds(0.02 * x**2 + 1.03 * noise, Normal(np.zeros(x.size), 1), predictors={"x": x}) == []


@pytest.mark.parametrize("rows", [1, 2, 3, 30])
@pytest.mark.parametrize("law", [Poisson, lambda mean: Binomial(1, mean)], ids=["counts", "yes or no"])
def test_tiny_and_constant_tables_are_quiet(rows, law):
    options = {"predictors": {"x": np.arange(rows, dtype=float)}, "groups": {"g": np.arange(rows)}}
    assert kinds(np.zeros(rows), law(np.full(rows, 0.01)), **options) == []
