"""What is wrong with a model, judged from its left-out predictions alone.

Each test has a small false-alarm rate of its own, and together they stay under 5%. Each also asks for an
effect large enough to matter, so that a million rows do not turn every trifle into a finding.
"""

from foretell.checks.findings.curves import nonlinearity
from foretell.checks.findings.order import dependence
from foretell.checks.findings.records import Evidence, Finding
from foretell.checks.findings.residuals import Residuals
from foretell.checks.findings.spread import dispersion, excess_zeros
from foretell.checks.findings.tails import heavy_tails, outliers, runaway, skew, stray_rows

__all__ = ["Evidence", "Finding", "find"]

_ADVICE = {
    "overdispersion": "Choose a family with more spread, or add the predictor or the (1 | group) term that is missing.",
    "underdispersion": "The intervals are wider than they need be. Choose a family with less spread, "
    "or loosen any prior that holds the spread high.",
    "excess_zeros": "Add a predictor that tells the zeros apart, or fit two models: whether the outcome is zero, "
    "and how large it is when it is not.",
    "heavy_tails": "Choose a family with heavier tails, and do not rely on this model for rare events.",
    "skew": "One end of each interval is too near. For a positive outcome with a long upper tail try "
    'family="lognormal" or "gamma"; otherwise transform the outcome, or write a custom model.',
    "outliers": "Check those rows for mistakes. If they are real, choose a family with heavier tails.",
    "runaway": "Predictions grow very fast beyond the data. Use log(column) for a predictor that spans orders of "
    "magnitude, or fewer predictors, or state tighter priors.",
    "drift": "The rows are not interchangeable. Add time as a predictor, or fit only the recent rows, "
    "and judge the model with forecast_check.",
    "serial_dependence": "The rows are not interchangeable, so intervals for totals are too narrow. Add the previous "
    "outcome as a predictor, or a (1 | group) term for rows that belong together, and judge with forecast_check.",
    "nonlinearity": "Let the effect bend: in the formula, use bs(column, df=5), poly(column, 2) or log(column).",
}

# A finding is dropped when another accounts for it. A wild row, say, widens the intervals of all the rest.
_EXPLAINED_BY = {
    "underdispersion": {"outliers", "heavy_tails"},
    "skew": {"excess_zeros", "underdispersion"},
    "heavy_tails": {"overdispersion", "excess_zeros"},
    "outliers": {"overdispersion"},
}
# Misses this small a share of the least noise that a fit allows are only rounding, and have nothing to show.
_NO_NOISE = 1e-3


def find(evidence: Evidence) -> list[Finding]:
    """Return what the left-out predictions show to be wrong: nothing, for a sound model."""
    everything = Residuals.of(evidence)
    if not evidence.validation.predictive.discrete and (everything.size < _NO_NOISE).mean() > 0.9:
        return []
    strays = stray_rows(everything, discrete=evidence.validation.predictive.discrete)
    # A few wild rows would otherwise set off every other test.
    rest = everything.without(strays)
    seen = (
        dispersion(rest, evidence.validation)
        | excess_zeros(rest, evidence.validation)
        | skew(rest, discrete=evidence.validation.predictive.discrete)
        | heavy_tails(rest)
        | outliers(everything, strays, evidence)
        | runaway(evidence)
        | nonlinearity(rest, evidence.predictors)
        | dependence(rest, evidence)
    )
    advice = _ADVICE | dict(evidence.advice)
    return [
        Finding(kind, text, advice[kind])
        for kind, text in seen.items()
        if seen.keys().isdisjoint(_EXPLAINED_BY.get(kind, ()))
    ]
