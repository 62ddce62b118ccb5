"""Left-out predictions that run away, as under a log link for a row far beyond the others."""

import numpy as np

from foretell.arrays import Ints
from foretell.scores.validation import Validation

# A prediction has run away if it gives this chance to this many times the largest outcome.
CHANCE, FACTOR = 0.05, 1000


def runaway_rows(validation: Validation) -> Ints:
    """The input rows whose predictions have run away, the worst first."""
    law = validation.predictive
    ceiling = FACTOR * np.abs(validation.outcome[validation.scored]).max(initial=float(law.discrete))
    # Means are cheap, and by Markov's inequality they clear nearly every row.
    suspects = np.flatnonzero(validation.scored & (law.mean() > CHANCE * ceiling))
    if not ceiling or not suspects.size:
        return suspects[:0]
    chances = law[suspects].sf(ceiling)
    return suspects[np.argsort(-chances, kind="stable")][: np.count_nonzero(chances > CHANCE)]
