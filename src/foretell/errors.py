"""The error and the two warnings that foretell raises."""

import warnings
from pathlib import Path

_PACKAGE = str(Path(__file__).parent)


class InputError(ValueError):
    """The data, the formula or an argument cannot be used. The message names the cause and the cure."""


class DataWarning(UserWarning):
    """Rows with a missing value were left out of a fit, or predicted as NaN."""


class AccuracyWarning(UserWarning):
    """A fit could not confirm that its own answer is accurate."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn, pointing at the user's line and not at foretell's."""
    warnings.warn(message, category, skip_file_prefixes=(_PACKAGE,))
