"""Simulate from the prior, fit and predict: do the intervals cover as they claim?

Run as `python -m benchmarks.calibration [data sets per cell]`. Each data set gives one new row (with groups, one
in a known group and one in an unseen group), so the draws in a cell are independent and its standard error is exact.
"""

import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product

import numpy as np
from threadpoolctl import threadpool_limits

import foretell as ft
from benchmarks.simulated import TRIALS, outcomes

LEVELS = np.array([0.5, 0.9, 0.99])
ROWS = (10, 100, 1000)
OWN_PRIORS = {
    "gaussian": {"sigma": "exponential(1)"},
    "student_t": {"sigma": "exponential(1)", "df": "gamma(2, 0.1)"},
    "lognormal": {"sigma": "exponential(2)"},
    "gamma": {"shape": "gamma(4, 1)"},
    "bernoulli": {},
    "binomial": {},
    "poisson": {},
    "negative_binomial": {"shape": "gamma(2, 0.5)"},
}


def one_data_set(family: str, grouped: bool, rows: int, seed: int) -> tuple[np.ndarray, bool]:
    """The new rows' randomised PIT values, and whether the fit was doubtful."""
    rng = np.random.default_rng([seed, rows, grouped, list(OWN_PRIORS).index(family)])
    priors = {"coef": "normal(0, 1)"} | OWN_PRIORS[family] | ({"sd": "exponential(1.5)"} if grouped else {})
    own = {name: float(ft.prior(text).rvs(rng=rng)) for name, text in priors.items() if name != "coef"}
    groups, size = {10: 3, 100: 12}.get(rows, rows // 20), rows + 1 + grouped
    labels = np.append(np.arange(rows) % groups, [0, groups])[:size]
    x = rng.normal(size=size)
    eta = rng.normal() + rng.normal() * x + own.get("sd", 0.0) * rng.normal(size=groups + 1)[labels]
    table = {"y": outcomes(family, eta, own, rng), "x": x, "g": labels, "n": np.full(size, TRIALS)}
    train, new = ({name: values[part] for name, values in table.items()} for part in (slice(rows), slice(rows, None)))
    with warnings.catch_warnings(action="ignore", category=ft.AccuracyWarning):
        trials = "n" if family == "binomial" else None
        model = ft.fit("y ~ x + (1 | g)" if grouped else "y ~ x", train, family=family, priors=priors, trials=trials)
    law = model.predict(new)
    below = law.cdf(new["y"] - law.discrete)
    return below + rng.random(len(law)) * (law.cdf(new["y"]) - below), model.diagnostics.verdict == "doubtful"


@dataclass(frozen=True)
class Cell:
    """`coverage` has a row for a known and, with groups, an unseen group, and a column for each level."""

    family: str
    grouped: bool
    rows: int
    sets: int
    coverage: np.ndarray
    doubtful: int
    crashes: list[str]

    @property
    def worst_score(self) -> float:
        """The largest distance of a coverage from its level, in standard errors."""
        return float(np.max(np.abs(self.coverage - LEVELS) / np.sqrt(LEVELS * (1 - LEVELS) / self.sets)))

    def __str__(self) -> str:
        shown = "; ".join(" / ".join(f"{100 * share:.1f}" for share in row) for row in self.coverage)
        name = f"{self.family} | {'yes' if self.grouped else 'no'} | {self.rows:,}"
        return f"| {name} | {shown} | {self.worst_score:.1f} | {self.doubtful} | {len(self.crashes)} |"


def run_cell(family: str, grouped: bool, rows: int, sets: int) -> Cell:
    """Simulate `sets` data sets."""
    values, doubtful, crashes = [], 0, []
    for seed in range(sets):
        try:
            with threadpool_limits(1):
                pit, is_doubtful = one_data_set(family, grouped, rows, seed)
            if np.isnan(pit).any():
                raise FloatingPointError("a prediction is NaN")
        except Exception as error:
            crashes.append(f"{family}, grouped={grouped}, rows={rows}, seed={seed}: {error!r}")
        else:
            values.append(pit)
            doubtful += is_doubtful
    inside = np.abs(np.reshape(values, (-1, 1 + grouped, 1)) - 0.5) <= LEVELS / 2
    return Cell(family, grouped, rows, sets, inside.mean(axis=0), doubtful, crashes)


def _without_sampler() -> None:
    # The figures are for an installation without the extra `mcmc`.
    sys.modules["nutpie"] = None  # type: ignore[assignment]


def cells(sets: int) -> Iterator[Cell]:
    """Every family, with and without groups, at each number of rows."""
    grid = list(product(OWN_PRIORS, (False, True), ROWS, [sets]))
    with ProcessPoolExecutor(initializer=_without_sampler) as pool:
        yield from pool.map(run_cell, *zip(*grid, strict=True))


def main() -> int:
    """Print a table. Fail if a coverage is four standard errors out, 2% of a cell is doubtful, or anything crashed."""
    sets, found = int(sys.argv[1]) if len(sys.argv) > 1 else 200, []
    print("| Family | Groups | Rows | Coverage of 50 / 90 / 99% (known; unseen) | Worst z | Doubtful | Crashes |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for cell in cells(sets):
        print(cell, *cell.crashes, sep="\n", flush=True)
        found.append(cell)
    for kind, name in enumerate(("no or a known group", "an unseen group")):
        pooled = np.mean([cell.coverage[kind] for cell in found if len(cell.coverage) > kind], axis=0)
        print(f"All rows in {name}: {' / '.join(f'{100 * share:.1f}' for share in pooled)}")
    return int(any(cell.worst_score > 4 or cell.doubtful >= 0.02 * sets or cell.crashes for cell in found))


if __name__ == "__main__":
    sys.exit(main())
