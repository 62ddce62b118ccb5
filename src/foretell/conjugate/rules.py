"""What parameters and observations may be. Models declare a rule for each; the checks are here."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Bools, Floats
from foretell.distributions.arguments import common_shape, numbers, refuse
from foretell.errors import DataWarning, warn

_LEAST, _MOST = np.nextafter(0.0, 1.0), np.finfo(float).max


class Rule(NamedTuple):
    """The least and greatest valid value, what to tell the user about another, and whether it must be `whole`."""

    low: float
    high: float
    cure: str
    whole: bool = False

    def check(self, values: ArrayLike, name: str, *, missing: bool = False) -> Floats:
        """Return `values` as floats. NaN passes only if `missing`."""
        array = numbers(values, name)
        is_whole = not self.whole or (isinstance(values, np.ndarray) and values.dtype.kind in "biu")
        fractional = np.False_ if is_whole else array > np.floor(array)
        # The two extremes nearly always settle it, and need no array of flags.
        if not self.low <= array.min(initial=np.inf) or not array.max(initial=-np.inf) <= self.high or fractional.any():
            bad = (array < self.low) | (array > self.high) | fractional | (np.isnan(array) & (not missing))
            if self.whole and self.high > 1:
                refuse(array > self.high, array, name, f"a count can be at most {self.high:,}, or 2⁵³")
            refuse(bad, array, name, self.cure)
        return array


FINITE = Rule(-_MOST, _MOST, "it must be a finite number")
POSITIVE = Rule(_LEAST, _MOST, "it must be a finite number above 0")
POSITIVE_OR_INFINITE = Rule(_LEAST, np.inf, "it must be above 0, or inf for a flat prior")
NOT_NEGATIVE = Rule(0, _MOST, "it must be a finite number from 0 up")
COUNT = Rule(0, 2**53, "a count is a whole number from 0 up", whole=True)
SHARE = Rule(_LEAST, np.nextafter(1.0, 0.0), "it must lie between 0 and 1, and be neither")
PROBABILITY = Rule(0, 1, "a probability lies between 0 and 1")
FLAG = Rule(0, 1, "it must be True or False", whole=True)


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
