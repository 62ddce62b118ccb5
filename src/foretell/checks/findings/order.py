"""Drift and serial dependence: signs that the order of the rows matters."""

from collections.abc import Iterator

import numpy as np

from foretell.arrays import Bools, Floats, Ints
from foretell.checks.findings.records import Evidence, Seen
from foretell.checks.findings.residuals import Residuals, significant
from foretell.checks.findings.trends import Trend, thinned

_DRIFT_CHANCE = 0.004
_SERIAL_CHANCE = 0.008  # shared between the whole table and each grouping
_LEAST_CORRELATION = 0.08


def dependence(residuals: Residuals, evidence: Evidence) -> Seen:
    """Test the order of the rows, unless they are a tally or were sorted by the outcome."""
    if (residuals.repeats != 1).any() or _sorted_by_outcome(residuals, evidence):
        return {}
    sample = thinned(residuals)
    trend = Trend.along(sample.rows.astype(float), sample)
    # Each fault mimics the other, so each is judged with the other allowed for.
    steady = residuals.shift - residuals.information * np.interp(residuals.rows, trend.x, trend.fitted)
    carry = float(np.clip(steady[1:] @ steady[:-1] / (steady @ steady + 1e-300), 0, 0.95))
    if trend.chance(likeliest=1, inflation=(1 + carry) / (1 - carry)) >= _DRIFT_CHANCE:
        return _serial(residuals.shift, residuals, evidence)
    above, below = (evidence.place(int(row)) for row in trend.extremes())
    drift = f"The outcomes drift along the table: above their predictions around {above}, and below around {below}."
    return {"drift": drift} | _serial(steady, residuals, evidence)


def _serial(scores: Floats, residuals: Residuals, evidence: Evidence) -> Seen:
    """Test each row against the one before it: in the table, and then within its group."""
    sequences = {"": np.zeros(scores.size, np.intp)}
    sequences |= {
        f" with the same {name!r}": codes for name, codes in zip(evidence.groups, residuals.groups, strict=True)
    }
    for within, codes in sequences.items():
        order = np.argsort(codes, kind="stable")
        excess, variance, total = _lag_one(scores[order], codes[order])
        if excess > _LEAST_CORRELATION * total and significant(excess, variance, _SERIAL_CHANCE / len(sequences)):
            # Fitting each group's slope along a column that alternates makes neighbours look alike.
            columns = (column[residuals.rows[order]] for column in evidence.predictors.values())
            if within and any(_alternates(column, codes[order]) for column in columns):
                continue
            text = f"Each row's error resembles that of the row before it{within}"
            return {"serial_dependence": f"{text}: their correlation is {min(excess / total, 1):.2f}."}
    return {}


def _alternates(column: Floats, runs: Ints) -> bool:
    excess, variance, total = _lag_one((column - column.mean()) / (np.ptp(column) or 1), runs)
    return excess < -0.25 * total and significant(-excess, variance, _SERIAL_CHANCE)


def _lag_one(scores: Floats, runs: Ints) -> tuple[float, float, float]:
    """Return the sum of neighbours' products beyond what shuffling each run gives, its variance, and its scale.

    Left-out residuals of one group are negatively correlated. A shuffle within the group keeps that.
    """
    size = np.maximum(np.bincount(runs), 1).astype(float)
    centred = scores - (np.bincount(runs, scores) / size)[runs]
    squares, fourths = np.bincount(runs, centred**2), np.bincount(runs, centred**4)
    products = (centred[1:] * centred[:-1])[runs[1:] == runs[:-1]]
    # The exact moments under permutation, for a path of `size` rows.
    shuffled = ((size**2 - size + 1) * squares**2 - size * (size + 1) * fourths) / (size**2 * np.maximum(size - 1, 1))
    excess = products.sum() + np.sum(squares / size)
    # A few large scores side by side, such as two rare events, are far from normal: their own size then counts.
    variance = max(shuffled.sum(), np.sum(np.maximum(products, 0) ** 2))
    return float(excess), float(variance), float(np.sum(squares * np.maximum(size - 2, 0) / size))


def _sorted_by_outcome(residuals: Residuals, evidence: Evidence) -> bool:
    """Tell whether the outcome only rises or only falls: in stretches, or within each group."""
    outcome = evidence.validation.outcome[residuals.rows]
    steps = np.diff(outcome)
    ties = np.unique(outcome, return_counts=True)[1] / outcome.size
    turns_if_shuffled = steps.size * (1 - ties @ ties) / 2
    if min(np.sum(steps > 0), np.sum(steps < 0)) <= 0.3 * turns_if_shuffled:
        return True
    # In short stretches the errors then lean the same way as the outcome. Under a fitted trend or serial dependence,
    # they rise as often as they fall.
    if _lean(steps) * _lean(np.diff(residuals.shift)) == 1:
        return True
    return any(
        within.size > steps.size / 3 and _one_way(within) for within in _steps_within(outcome, residuals, evidence)
    )


def _lean(steps: Floats) -> int:
    """Return 1 if clearly more steps go up than down, -1 for the reverse, and else 0."""
    balance, count = np.sign(steps).sum(), np.count_nonzero(steps)
    # In a shuffled sequence the balance has a variance of a third of the count.
    return int(np.sign(balance)) if abs(balance) > max(3 * np.sqrt(count / 3), 0.15 * count) else 0


def _steps_within(outcome: Floats, residuals: Residuals, evidence: Evidence) -> Iterator[Floats]:
    """Yield the outcome's steps within each grouping, and between neighbours that share a predictor's value."""
    for codes in residuals.groups:
        order = np.argsort(codes, kind="stable")
        yield np.diff(outcome[order])[_same_as_previous(codes[order])]
    for column in evidence.predictors.values():
        yield np.diff(outcome)[_same_as_previous(column[residuals.rows])]


def _same_as_previous(values: Floats | Ints) -> Bools:
    return values[1:] == values[:-1]


def _one_way(steps: Floats) -> bool:
    return bool((steps >= 0).all() or (steps <= 0).all())
