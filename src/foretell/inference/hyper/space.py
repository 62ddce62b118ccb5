"""The hyperparameters as a point in an unbounded space, with their prior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from foretell.arrays import Floats
from foretell.distributions.base import Distribution
from foretell.distributions.regression.links import IDENTITY, Between, Link, onto
from foretell.families.base import Family, Limits
from foretell.formula.block import Block
from foretell.formula.grouping import GroupingFactor
from foretell.inference.hyper.names import cor_name, cor_names, sd_name
from foretell.inference.linalg import diagonal, inverse_root
from foretell.priors.coefficients import Law
from foretell.priors.text import make_prior


@dataclass(frozen=True, eq=False)
class Hyper:
    """The hyperparameters at some nodes: the family's `own`, each `(nodes, 1)`, and each factor's covariance root."""

    points: Floats
    own: dict[str, Floats]
    roots: tuple[Floats, ...]

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def whitenings(self) -> tuple[Floats, ...]:
        """The inverse of each root."""
        return tuple(inverse_root(root).mT for root in self.roots)

    @cached_property
    def precisions(self) -> tuple[Floats, ...]:
        """The inverse of each factor's covariance."""
        return tuple(whitening.mT @ whitening for whitening in self.whitenings)

    def likelihood(self, family: type[Family], block: Block) -> Family:
        """The likelihood of these rows at each node."""
        return family.given(self.own, block.trials)


@dataclass(frozen=True)
class Axis:
    """One free parameter: its prior, cut to the values that `link` reaches."""

    prior: Distribution
    link: Link

    @staticmethod
    def positive(prior: Distribution, floor: float = 0.0, ceiling: float = np.inf) -> Axis:
        """The axis of a positive parameter, between `floor` and `ceiling` where the prior allows."""
        low, high = (float(np.max(end)) for end in prior._support())
        return Axis(
            prior, onto(max(low, floor if floor < high else 0.0), min(high, ceiling if ceiling > low else high))
        )

    def log_prior(self, points: Floats) -> Floats:
        """The prior's log density on the unbounded scale."""
        return self.prior._logp(self.link.mean(points)) + self.link.log_slope(points)

    def point(self, value: Floats) -> Floats:
        """Where a value lies on the unbounded scale, after moving it inside the prior's range."""
        low, high = self.link.bounds
        inside = np.minimum(
            np.maximum(value, low + 0.01 * abs(low)), high - 0.01 * (high - low) if high < np.inf else high
        )
        return self.link.eta(np.where(inside > low, inside, (low + min(high, low + 2)) / 2))

    def prior_points(self, levels: Floats) -> Floats:
        """The prior's quantiles on the unbounded scale."""
        below = self.prior.cdf(self.link.bounds[0]) if self.link.bounds[0] > -np.inf else 0.0
        values = np.clip(self.prior.ppf(below + (1 - below) * levels), *self.link.bounds)
        return self.link.eta(values) if self.link is IDENTITY else np.clip(self.link.eta(values), -300.0, 300.0)


class Space:
    """Correlations enter as partial ones, which are independent and beta distributed under an LKJ prior.

    The family's own parameters stay within their `limits`.
    """

    def __init__(
        self,
        family: type[Family],
        factors: Sequence[GroupingFactor],
        bases: Sequence[Floats],
        laws: Mapping[str, Law],
        limits: Limits,
    ) -> None:
        self.family, self.factors, self.bases = family, factors, bases
        self.axes: dict[str, Axis] = {}
        self.fixed: dict[str, float] = {}
        for name in [*family.own(), *(sd_name(factor, column) for factor in factors for column in factor.columns)]:
            if laws[name].law == "fixed":
                self.fixed[name] = laws[name].parameters[0].item()
            else:
                self.axes[name] = Axis.positive(laws[name].built(), *limits.get(name, ()))
        for factor in factors:
            for term in factor.terms:
                for (depth, first), (_, second) in combinations(enumerate(term), 2):
                    self._add_partial(cor_name(factor, first, second), laws[cor_names(factor)[0]], len(term), depth)

    def _add_partial(self, name: str, law: Law, size: int, depth: int) -> None:
        value = law.parameters[0].item()
        if law.law == "fixed":
            self.fixed[name] = (1 + np.clip(value / max(1 + depth * value, 1e-9), -0.999999, 1)) / 2
        else:
            shape = value + (size - 2 - depth) / 2
            self.axes[name] = Axis(make_prior("beta", shape, shape), Between(0.0, 1.0))

    def point(self, values: Mapping[str, float]) -> Floats:
        """The point nearest these values that the priors allow at all; correlations that are not given are zero."""
        points = [axis.point(np.asarray(values.get(name, 0.5))) for name, axis in self.axes.items()]
        ends = (axis.prior_points(np.array([1e-14, 1 - 1e-14])) for axis in self.axes.values())
        return np.array([np.clip(point, *end) for point, end in zip(points, ends, strict=True)])

    def replaced(self, point: Floats, values: Mapping[str, float]) -> Floats:
        """The same point, but for these values."""
        return np.where([name in values for name in self.axes], self.point(values), point)

    def log_prior(self, points: Floats) -> Floats:
        """The log prior density of each point."""
        terms = (axis.log_prior(column) for axis, column in zip(self.axes.values(), points.T, strict=True))
        return sum(terms, np.zeros(len(points)))

    def at(self, points: Floats) -> Hyper:
        """The hyperparameters at `points`, of shape `(nodes, axes)`."""
        values = {name: np.full(len(points), value) for name, value in self.fixed.items()}
        for (name, axis), column in zip(self.axes.items(), np.clip(points, -300, 300).T, strict=True):
            values[name] = axis.link.mean(column)
        own = {name: values[name][:, None] for name in self.family.own()}
        return Hyper(points, own, tuple(_root(factor, values) for factor in self.factors))

    def report(self, hyper: Hyper) -> dict[str, Floats]:
        """The values that users see, by name: sds and correlations are those of the raw effects."""
        values = {name: value[:, 0] for name, value in hyper.own.items()}
        for factor, basis, root in zip(self.factors, self.bases, hyper.roots, strict=True):
            covariance = basis @ root @ root.mT @ basis.T
            sds = np.sqrt(diagonal(covariance))
            values |= {sd_name(factor, column): sds[:, at] for at, column in enumerate(factor.columns)}
            for first, second in (pair for term in factor.terms for pair in combinations(term, 2)):
                values[cor_name(factor, first, second)] = covariance[:, first, second] / sds[:, first] / sds[:, second]
        return values


def _root(factor: GroupingFactor, values: Mapping[str, Floats]) -> Floats:
    sds = np.column_stack([values[sd_name(factor, column)] for column in factor.columns])
    root = np.zeros((*sds.shape, sds.shape[1]))
    for term in factor.terms:
        for depth, row in enumerate(term):
            left = sds[:, row]
            for column in term[:depth]:
                partial = np.clip(2 * values[cor_name(factor, column, row)] - 1, -1 + 1e-10, 1 - 1e-10)
                root[:, row, column], left = left * partial, left * np.sqrt(1 - partial**2)
            root[:, row, row] = left
    return root
