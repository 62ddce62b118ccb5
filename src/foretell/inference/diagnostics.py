"""How a fit was computed, and how far it can be trusted."""

from dataclasses import dataclass

METHODS = ("auto", "exact", "laplace", "variational", "importance", "nuts")
# The largest estimated error in a predictive cdf that is still called good.
GOOD = 0.01


@dataclass(frozen=True, slots=True)
class Diagnostics:
    """The route taken, an estimate of the largest `error` in a predictive cdf, and the evidence in words.

    >>> Diagnostics("variational", 0.002, "11 nodes").verdict
    'good'
    """

    method: str
    error: float
    detail: str

    @property
    def verdict(self) -> str:
        """`"exact"`, `"good"` or `"doubtful"`."""
        return "exact" if self.method == "exact" else "good" if self.error <= GOOD else "doubtful"

    def __repr__(self) -> str:
        verdict = f"method={self.method!r}, verdict={self.verdict!r}, error={self.error:.2g}"
        return f"Diagnostics({verdict}, detail={self.detail!r})"
