"""Numbers and terms as a reader would say them."""

import math

FINDING_TITLES = {
    "overdispersion": "The intervals are too narrow",
    "underdispersion": "The intervals are too wide",
    "excess_zeros": "There are more zeros than the model expects",
    "skew": "The large misses are mostly on one side",
    "heavy_tails": "Large misses are too common",
    "outliers": "Some rows do not fit",
    "runaway": "Some predictions run away",
    "nonlinearity": "The model misses a curve",
    "drift": "Things change along the table",
    "serial_dependence": "Neighbouring rows are alike",
    "prior_sensitivity": "The predictions rest on an assumption",
    "prior_conflict": "An assumption disagrees with the data",
}

METHODS = {
    "exact": "The answer comes from formulas, with no approximation worth the name.",
    "laplace": "The uncertainty was approximated by a bell curve around the best fit (Laplace's method).",
    "variational": "The uncertainty was approximated by the bell curve that matches it best (variational Bayes).",
    "importance": "The uncertainty was approximated, and the approximation was then corrected by weighing many "
    "trial values against the data (importance sampling).",
    "nuts": "The uncertainty was explored by simulation (the No-U-Turn sampler).",
}


def cell_text(value: object) -> str:
    """Show a value in a table: about four digits of a fraction, and nothing for a missing one.

    >>> [cell_text(value) for value in (3.14159, 123456.7, 0.99996, float("nan"), "007")]
    ['3.142', '123457', '0.99996', '', '007']
    """
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if math.isnan(value):
        return ""
    if 0.999 < value < 1:  # Rounding would make a chance look like a certainty.
        return f"{value:.{min(1 - math.floor(math.log10(1 - value)), 15)}f}".rstrip("0")
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"
