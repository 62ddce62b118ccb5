"""What a family adds to its likelihood: a name, the outcomes it allows, and default priors."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np

from foretell.arrays import Bools, Floats
from foretell.distributions.regression.likelihood import Likelihood

type Limits = dict[str, tuple[float, float]]
type Default = tuple[str, *tuple[Floats | float, ...]]


@dataclass(frozen=True)
class Family(Likelihood):
    """A likelihood that `fit` can use. Its fields are its own positive parameters and, if it counts them, `trials`."""

    name: ClassVar[str]
    description: ClassVar[str]
    # What to try next, by kind of finding.
    advice: ClassVar[Mapping[str, str]] = {}
    # Among families that predict equally well, `auto` keeps the least complex.
    complexity: ClassVar[int] = 0
    # `working(y)` is normal with mean η and sd `sigma`, so the posterior given `sigma` is normal too.
    normal: ClassVar[bool] = False
    # The parameter that makes `y ~ 1` a conjugate model, if there is one.
    conjugate: ClassVar[str | None] = None
    takes_trials: ClassVar[bool] = False
    is_yes_no: ClassVar[bool] = False
    # The largest share of the outcomes that may have one value, for `auto` to consider the family.
    most_tied: ClassVar[float] = 1.0
    # Prior sds of a coefficient per sd of its column, of a category's, and of a group's effect, in `unit`s.
    prior_widths: ClassVar[tuple[float, float, float]] = (2.5, 4.0, 1.0)

    @classmethod
    def own(cls) -> tuple[str, ...]:
        """The names of the family's own parameters."""
        return tuple(field.name for field in fields(cls) if field.name != "trials")

    @classmethod
    def given(cls, values: Mapping[str, Floats], trials: Floats | None = None) -> Self:
        """The likelihood at these values of the family's own parameters."""
        return cls(**{name: values[name] for name in cls.own()})

    @classmethod
    def faults(cls, y: Floats, trials: Floats | None) -> list[tuple[Bools, str]]:
        """For each rule on outcomes: which break it, and the rule in words."""
        return []

    @classmethod
    @abstractmethod
    def working(cls, y: Floats, trials: Floats | None) -> Floats:
        """Each outcome on the scale of η, kept finite."""

    @classmethod
    def level(cls, total: Floats, size: Floats, working_mean: Floats) -> Floats:
        """η for the average row, from the sum of the outcomes and of the trials or exposure."""
        return working_mean

    @classmethod
    def unit(cls, working_sd: Floats) -> Floats:
        """A typical difference in η, which sets the scale of the default priors."""
        return np.ones_like(working_sd)

    @classmethod
    def default_priors(cls, working_sd: Floats) -> dict[str, Default]:
        """The law and parameters of each own parameter's default prior."""
        return {}

    @classmethod
    def limits(cls, least_noise: float, rounding: float) -> Limits:
        """Bounds on the own parameters that exact data would drive to an end.

        `least_noise` can just be told from none, on the scale of η. The outcomes are multiples of `rounding`.
        """
        return {}

    @classmethod
    def start(cls, residual_sd: float) -> dict[str, float]:
        """Rough values of the own parameters, from the spread of the working residuals."""
        return {}

    @classmethod
    def other_starts(cls, values: Mapping[str, float]) -> list[dict[str, float]]:
        """If the posterior can have several modes: a path from the one at `values` to where another may be."""
        return []

    def safe_curvature(self, y: Floats, eta: Floats, curvature: Floats) -> Floats:
        """A positive curvature, with which Newton's step cannot overshoot where the log density is not concave."""
        return curvature

    def has_mean(self) -> Bools | bool:
        """Whether the tails are light enough for a mean."""
        return True

    def information(self, eta: Floats) -> Floats:
        """How much an outcome is expected to say about η: the inverse of its noise variance on that scale."""
        return self.slopes(self.mean(eta), eta)[2]

    def bend_width(self) -> Floats | float:
        """The change in η that can alter the curvature by a factor of e."""
        return 1.0


def count_faults(y: Floats) -> list[tuple[Bools, str]]:
    """The rules on every count."""
    return [(y < 0, "counts cannot be negative"), (y != np.floor(y), "counts must be whole numbers")]


def positive_faults(y: Floats) -> list[tuple[Bools, str]]:
    """The rule on every positive amount."""
    return [(y <= 0, "outcomes must be above zero")]
