"""Leave-one-out and its kin for a custom model: by reweighting its draws, and by refitting where that is unsafe."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from foretell.arrays import Bools, Floats, Ints
from foretell.checks.folds import Fold
from foretell.distributions.base import Distribution, quiet
from foretell.distributions.regression.averaging import log_sum
from foretell.distributions.regression.stitched import Part, Stitched
from foretell.inference.custom.law import CELLS
from foretell.inference.custom.posterior import Draws, Target, fit
from foretell.inference.custom.predictions import CustomRows, DrawMixture
from foretell.scores.validation import Validation
from foretell.threads import slices

# A row is refitted if leaving it out keeps less than this share of the draws' effective number.
_KEPT_SHARE, _MOST_REFITS = 0.1, 20


def _room(law: DrawMixture, y: Floats) -> Floats:
    """How near each outcome an end of the support comes, in sds of that end over the draws; NaN if it never moves.

    Such a row rules out values of θ. No draw lies there, so no reweighting can bring them back.
    """
    ends = np.array([law.full(end) for end in law.frozen.support()], dtype=float)
    spread = np.where(np.ptp(ends, axis=1) > 0, ends.std(axis=1), np.nan)
    return np.fmin(*(np.abs(ends - y).min(axis=1) / spread))


@dataclass(frozen=True)
class CustomHoldout:
    """The draws that were fitted to `target`."""

    target: Target
    draws: Draws
    discrete: bool

    def _validation(self, scores: Floats, parts: list[Part], groups: Ints | None = None) -> Validation:
        rows, height = self.target.rows, len(self.target.law.table)
        outcome, pointwise, codes = np.full(height, np.nan), np.full(height, np.nan), np.zeros(height, dtype=np.intp)
        outcome[rows], pointwise[rows], codes[rows] = self.target.y, scores, 0 if groups is None else groups
        predictive = partial(Stitched, height, self.discrete, [(rows[index], build) for index, build in parts])
        return Validation(outcome, pointwise, predictive, None, None if groups is None else codes)

    def _without_each(self, index: Ints) -> tuple[DrawMixture, Floats]:
        logs = np.log(self.draws.weights)[:, None] - self.target.log_likelihood(self.draws.theta, index)
        total = log_sum(logs)
        rows = self.target.rows[index]
        return DrawMixture(self.target.law, self.draws.theta, np.exp(logs - total), rows, self.discrete), -total

    def _refitted(self, known: Bools, scored: Bools, scores: Floats) -> Part:
        target = self.target
        draws = fit(replace(target, rows=target.rows[known], y=target.y[known]), "importance")
        law = CustomRows(target.law, draws, target.rows[scored], np.zeros(scored.sum(), dtype=bool), self.discrete)
        scores[scored] = law._log_density(target.y[scored])
        return np.flatnonzero(scored), lambda: law

    @quiet
    def each_row(self) -> Validation:
        """Leave out each row."""
        rows, weights = np.arange(len(self.target.y)), self.draws.weights
        scores, kept = np.empty((2, len(rows)))
        for run in slices(len(rows), CELLS // len(weights)):
            law, scores[run] = self._without_each(rows[run])
            kept[run] = np.nan_to_num((weights @ weights) / (law.weights**2).sum(axis=0))
            kept[run] = np.fmin(kept[run], _KEPT_SHARE * _room(law, self.target.y[run]))
        risky = np.argsort(kept, kind="stable")[: min(np.count_nonzero(kept < _KEPT_SHARE), _MOST_REFITS)]
        build: Callable[[Ints], Distribution] = quiet(lambda index: self._without_each(index)[0])
        parts = Stitched.blocks(np.delete(rows, risky), build, len(weights), CELLS)
        return self._validation(scores, parts + [self._refitted(rows != row, rows == row, scores) for row in risky])

    @quiet
    def refitting(self, folds: list[Fold], groups: Ints | None = None) -> Validation:
        """For each fold, fit the rows of its first mask and score those of its second."""
        scores = np.full(len(self.target.y), np.nan)
        return self._validation(scores, [self._refitted(*fold, scores) for fold in folds], groups)
