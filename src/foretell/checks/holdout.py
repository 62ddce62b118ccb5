"""Score training rows by fits that have not seen them: one row at a time, one group at a time, or from the past."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.checks.folds import FEWEST_FOLDS, Fold, by_group, by_time
from foretell.distributions.base import Distribution, quiet
from foretell.distributions.regression.stitched import Part, Stitched
from foretell.formula.block import Block
from foretell.inference.predictions.targets import Targets
from foretell.inference.solutions.fitted import Fitted, LeftOut, without_by
from foretell.scores.validation import Validation
from foretell.threads import parallel_map

# Refits may cost this many evaluations of the likelihood in all; a refit never costs less than this many rows do.
_BUDGET, _OVERHEAD_ROWS = 2e7, 2000
# Factoring the precision matrix counts as a row for this much of the cube of its size.
_PRODUCTS_PER_ROW = 5000


@dataclass(frozen=True, eq=False)
class Holdout:
    """A fit and its prepared training rows, which have their `positions` among `height` input rows."""

    fitted: Fitted
    block: Block
    height: int

    @cached_property
    def _affordable(self) -> int:
        """How many refits the budget allows."""
        setup = self.fitted.setup
        rows = len(self.block) / setup.groups + _OVERHEAD_ROWS + setup.layout.size**3 / _PRODUCTS_PER_ROW
        return int(_BUDGET / self.fitted.refit_cost / rows)

    def placed(self, values: np.ndarray, fill: float = np.nan) -> np.ndarray:
        """The used rows' values, among all the input rows."""
        result = np.full(self.height, fill, dtype=values.dtype)
        result[self.block.positions] = values
        return result

    def _validation(self, scores: Floats, parts: list[Part], groups: Ints | None = None) -> Validation:
        block, discrete = self.block, self.fitted.setup.family.discrete
        placed = [(block.positions[rows], build) for rows, build in parts]
        weights = None if block.weights is None else self.placed(block.weights, 0.0)
        predictive = partial(Stitched, self.height, discrete, placed)
        codes = None if groups is None else self.placed(groups, 0)
        return Validation(self.placed(block.outcomes), self.placed(scores), predictive, weights, codes)

    @quiet
    def each_row(self, careful: bool = True) -> Validation:
        """Leave out each row. The few for which the shortcut is unsafe are refitted, the riskiest first."""
        runs = [(rows, build) for rows, build in self.fitted.left_out(self.block) if len(rows)]
        scores, risk = np.empty((2, len(self.block)))
        is_small = len(self.block) <= 100_000

        def work(run: tuple[Ints, Callable[[], LeftOut]]) -> Callable[[], Distribution]:
            rows, build = run
            found = build()
            scores[rows], risk[rows] = found.scores[: len(rows)], found.risk[: len(rows)]
            return (lambda: found.law) if is_small else quiet(lambda: build().law)

        laws = parallel_map(work, runs)
        risk = np.where(np.isfinite(scores + risk), risk, np.inf)
        risky = np.argsort(-risk, kind="stable")[: min(np.count_nonzero(risk > 1), max(self._affordable, 3) * careful)]
        parts: list[Part] = []
        for (rows, _), law in zip(runs, laws, strict=True):
            safe = np.flatnonzero(~np.isin(rows, risky))
            parts.append((rows, law) if len(safe) == len(rows) else (rows[safe], partial(_some, law, safe)))
        for row in risky:
            law_of_row, scores[row] = self._without_row(row)
            parts.append((np.array([row]), partial(_same, law_of_row)))
        return self._validation(scores, parts)

    def _without_row(self, row: int) -> tuple[Distribution, float]:
        groups = self.block.groups
        rows = np.flatnonzero(groups == groups[row])
        block = without_by(self.block, rows)
        fewer = replace(block, weights=np.maximum(block.repeats - (rows == row), 0.0))
        fitted, left = self.fitted.only(groups[row]), block.take(rows == row)
        refitted = fitted.refitted(fewer, quickly=bool(block.codes))
        law = refitted.predictive(Targets.of_block(left))
        score = float(np.sum(law._log_density(left.outcomes)))
        is_gross = min(law.cdf(left.outcomes), law.sf(left.outcomes - law.discrete)) < 1e-5
        by_evidence = fitted.score_against(refitted, left) if is_gross else None
        return law, score if by_evidence is None else by_evidence

    @quiet
    def _refitting(self, folds: list[Fold], groups: Ints | None = None) -> Validation:
        """For each fold, fit the rows of its first mask and score those of its second."""
        scores = np.full(len(self.block), np.nan)
        parts: list[Part] = []
        for known, scored in folds:
            refitted = self.fitted.refitted(
                replace(self.block, weights=self.block.repeats * known), quickly=bool(self.block.codes)
            )
            rows = self.block.take(scored)
            law = refitted.predictive(Targets.of_block(rows))
            scores[scored] = law._log_density(rows.outcomes)
            parts.append((np.flatnonzero(scored), partial(_same, law)))
        return self._validation(scores, parts, groups)

    def each_group(self, labels: Ints) -> Validation:
        """Leave out each group."""
        return self._refitting(*by_group(labels, max(self._affordable // self.fitted.setup.groups, FEWEST_FOLDS)))

    def from_the_past(self, times: Floats) -> Validation:
        """Predict each stretch of the later rows from all that came before it."""
        return self._refitting(by_time(times, self.block.repeats))


def _same(law: Distribution) -> Distribution:
    return law


def _some(law: Callable[[], Distribution], rows: Ints) -> Distribution:
    return law()._take(rows)
