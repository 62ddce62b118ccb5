"""The joint prior of a model's coefficients, and the priors in force as a whole."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foretell.arrays import Bools, Floats
from foretell.priors.text import make_prior, widened


@dataclass(frozen=True, eq=False)
class CoefficientPrior:
    """Each entry of `rows @ coefficients` is independently Student t, or normal where `df` is infinite.

    `owners` names the prior that each entry comes from. The arrays may have a first axis of `by` groups.
    """

    rows: Floats
    location: Floats
    scale: Floats
    df: Floats
    owners: tuple[str, ...]

    @property
    def heavy(self) -> Bools:
        """Which entries are Student t."""
        return np.isfinite(self.df)

    def normal_form(self) -> tuple[Floats, Floats]:
        """The coefficients' centre, and the matrix that maps standardised entries to their deviations from it."""
        inverse = np.linalg.inv(self.rows)
        return np.matvec(inverse, self.location), inverse * self.scale[..., None, :]


@dataclass(frozen=True, eq=False)
class Law:
    """One hyperparameter's prior, with an entry for each `by` group, and the name under which it was given."""

    owner: str
    law: str
    parameters: tuple[Floats, ...]

    @staticmethod
    def of(owner: str, prior: Any, groups: int) -> Law:
        """Record a prior from `make_prior`."""
        return Law(owner, prior.law, tuple(np.broadcast_to(value, groups) for value in prior.parameters))

    def built(self) -> Any:
        """The prior as a Distribution."""
        return make_prior(self.law, *self.parameters)


@dataclass(frozen=True, eq=False)
class Priors:
    """The priors in force, defaults included. Every array's first axis is the `by` groups, or has length 1."""

    coefficients: CoefficientPrior
    hyper: dict[str, Law]

    @property
    def owners(self) -> list[str]:
        """The names of the priors that can be widened."""
        laws = [law.owner for law in self.hyper.values() if law.law != "fixed"]
        return list(dict.fromkeys([*self.coefficients.owners, *laws]))

    def widened(self, owner: str, factor: float) -> Priors:
        """The same priors, with one `factor` times as wide."""
        stretch = np.where([name == owner for name in self.coefficients.owners], factor, 1.0)
        hyper = {
            name: Law.of(owner, widened(law.built(), factor), len(law.parameters[0])) if law.owner == owner else law
            for name, law in self.hyper.items()
        }
        return Priors(replace(self.coefficients, scale=self.coefficients.scale * stretch), hyper)
