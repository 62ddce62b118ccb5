"""What parameters and observations may be. Models declare a rule for each; the checks are here."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Bools, Floats
from foretell.distributions.arguments import common_shape, numbers, refuse
from foretell.errors import DataWarning, warn


class Rule(NamedTuple):
    """A test that valid values pass, and what to tell the user about one that fails."""

    holds: Callable[[Floats], Bools]
    cure: str

    def check(self, values: ArrayLike, name: str, *, missing: bool = False) -> Floats:
        """Return `values` as floats. NaN passes only if `missing`."""
        array = numbers(values, name)
        valid = self.holds(array)
        if not valid.all():
            refuse(~(valid | (np.isnan(array) & missing)), array, name, self.cure)
        return array


FINITE = Rule(np.isfinite, "it must be a finite number")
POSITIVE = Rule(lambda x: (x > 0) & (x < np.inf), "it must be a finite number above 0")
POSITIVE_OR_INFINITE = Rule(lambda x: x > 0, "it must be above 0, or inf for a flat prior")
NOT_NEGATIVE = Rule(lambda x: (x >= 0) & (x < np.inf), "it must be a finite number from 0 up")
COUNT = Rule(lambda x: (x >= 0) & (x <= 2**53) & (x == np.floor(x)), "a count is a whole number from 0 up")
SHARE = Rule(lambda x: (x > 0) & (x < 1), "it must lie between 0 and 1, and be neither")
PROBABILITY = Rule(lambda x: (x >= 0) & (x <= 1), "a probability lies between 0 and 1")
FLAG = Rule(lambda x: (x == 0) | (x == 1), "it must be True or False")


def checked_together(*, missing: bool = False, **arguments: tuple[Rule, ArrayLike]) -> list[Floats]:
    """Return each argument checked by its rule, once it is clear that their shapes broadcast."""
    arrays = {name: rule.check(values, name, missing=missing) for name, (rule, values) in arguments.items()}
    common_shape(**{name: values.shape for name, values in arrays.items()})
    return list(arrays.values())


def warn_of_missing(missing: Bools, fate: str) -> None:
    """Give one warning that counts the rows with a missing value, and says what became of them."""
    if count := np.count_nonzero(missing):
        warn(
            f"{count:,} of {missing.size:,} rows had a missing value, and {'was' if count == 1 else 'were'} {fate}",
            DataWarning,
        )
