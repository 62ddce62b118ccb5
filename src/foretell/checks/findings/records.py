"""What the checks are given, and what they return."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from foretell.arrays import Floats, Ints
from foretell.scores.validation import Validation

# Each kind of fault that a test saw, with the sentence that shows it.
type Seen = dict[str, str]


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that is wrong with a model: its kind, how it shows, and what to try next.

    >>> print(Finding("outliers", "Row 7 is far out.", "Check it."))
    outliers: Row 7 is far out. Check it.
    """

    kind: str
    evidence: str
    advice: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.evidence} {self.advice}"


@dataclass(frozen=True, slots=True)
class Evidence:
    """What is known of a fit. Every array has one entry per input row."""

    validation: Validation
    predictors: Mapping[str, Floats]  # the numeric ones
    groups: Mapping[str, Ints]  # codes of the grouping and `by` columns
    advice: Mapping[str, str]  # the family's own advice by kind, in place of the general advice
    place: Callable[[int], str]  # names an input row for the user, such as "row 14"
