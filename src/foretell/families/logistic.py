"""Arithmetic on the logit scale that the binomial and the negative binomial share."""

import numpy as np
from scipy import special

from foretell.arrays import Floats


def logistic_slopes(events: Floats, others: Floats, logit: Floats) -> tuple[Floats, Floats, Floats]:
    """events·log p + others·log(1 − p), its derivative in the logit, and minus its second."""
    odds, size = np.exp(-np.abs(logit)), events + others
    total, is_high = 1 + odds, logit > 0
    # Counting from the likelier side keeps every term small where p is near 0 or 1.
    surplus, rarer = events * ~is_high - others * is_high, size * odds / total
    # The plain logarithm takes half the time, and its rounding shows only when multiplied by a large size.
    log_total = np.log(total) if size.max(initial=0.0) < 1000 else np.log1p(odds)
    return surplus * logit - size * log_total, surplus + np.copysign(rarer, logit - 1e-300), rarer / total


def beta_cdf(a: Floats, b: Floats, logit: Floats) -> Floats:
    """The regularised incomplete beta function at the probability with this logit."""
    result = special.betainc(a, b, special.expit(logit))
    # A probability this near 1 has lost its digits, but its complement has not.
    if (logit > 12).any():
        a, b, logit = np.broadcast_arrays(a, b, logit)
        near_one = logit > 12
        result[near_one] = special.betaincc(b[near_one], a[near_one], special.expit(-logit[near_one]))
    return result
