"""The warnings that a fit and a prediction can give."""

import numpy as np

from foretell.arrays import Bools
from foretell.errors import AccuracyWarning, DataWarning, warn
from foretell.inference import chains
from foretell.inference.diagnostics import Diagnostics
from foretell.tables.table import Table


def notify(diagnostics: Diagnostics, asked: str, used: int, dropped: int) -> None:
    """Say if rows were left out, or if the fit by the method `asked` for is doubtful."""
    if dropped:
        rows = "row was" if dropped == 1 else "rows were"
        warn(f"{dropped:,} {rows} left out for a missing value; the fit uses the other {used:,}", DataWarning)
    if diagnostics.verdict == "doubtful":
        other = "tighter priors or a simpler model"
        if diagnostics.method != "nuts":
            sampler = "method 'nuts'" if chains.is_available() else "method 'nuts' (install the extra [mcmc])"
            other = f"{sampler if asked == 'auto' else "method 'auto'"}, {other}"
        warn(
            f"this fit is doubtful: by method {diagnostics.method!r} a predicted probability may be off by "
            f"{diagnostics.error:.2g} ({diagnostics.detail}); try {other}",
            AccuracyWarning,
        )


def notify_missing(missing: Bools, table: Table) -> None:
    """Say if new rows lack a value."""
    if count := np.count_nonzero(missing):
        first = table.place(int(np.argmax(missing)))
        rows = (
            f"1 new row ({first}) lacks a value and is"
            if count == 1
            else f"{count:,} new rows (from {first}) lack a value and are"
        )
        warn(f"{rows} predicted as NaN", DataWarning)
