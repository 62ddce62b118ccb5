"""Many small `by` groups as one problem: each node is one group, with its rows padded to a common length."""

from dataclasses import dataclass

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.families import Family
from foretell.inference.batches import take
from foretell.inference.hyper.space import Hyper
from foretell.inference.normal.problem import Advance, Problem, Sums
from foretell.inference.normal.sites import Rule, averaged, inner_nodes
from foretell.inference.normal.state import State


def nodes_of(groups: Ints, own: dict[str, Floats]) -> Hyper:
    """Nodes of a stack. Their one coordinate is their group."""
    return Hyper(groups[:, None].astype(float), {name: values.reshape(-1, 1) for name, values in own.items()}, ())


def _groups(hyper: Hyper) -> Ints:
    return hyper.points[:, 0].astype(np.intp)


@dataclass(frozen=True)
class StackedProblem(Problem):
    """Arrays are `(groups, rows, …)`, and so is the prior. A padding row has weight zero."""

    x: Floats
    y: Floats
    offset: Floats
    trials: Floats
    weights: Floats

    def moments(self, hyper: Hyper, state: State) -> tuple[Family, Floats, Floats | None]:
        """At each node, the likelihood and the mean and variance of its rows' η."""
        groups = _groups(hyper)
        x = self.x[groups]
        loadings = None if state.root is None else state.root.mT @ x.mT
        variance = None if loadings is None else np.einsum("kpn,kpn->kn", loadings, loadings)
        return (
            self.family.given(hyper.own, self.trials[groups]),
            np.matvec(x, state.mean) + self.offset[groups],
            variance,
        )

    def constant(self, hyper: Hyper) -> Floats | float:
        if not hyper.own:
            return 0.0
        groups = _groups(hyper)
        return np.vecdot(
            self.family.given(hyper.own, self.trials[groups]).constant(self.y[groups]), self.weights[groups]
        )

    def variational_rule(self, hyper: Hyper, state: State) -> Rule:
        variance = self.moments(hyper, state)[2]
        assert variance is not None
        # A group much wider than most is too skewed to be kept anyway.
        return Rule(max(inner_nodes(float(np.sqrt(np.quantile(variance.max(axis=1), 0.75)))), 3))

    def advance(self, hyper: Hyper, state: State, rule: Rule) -> Advance:
        groups = _groups(hyper)
        x, prior, (likelihood, eta, variance) = self.x[groups], take(self.prior, groups), self.moments(hyper, state)
        sites = averaged(likelihood, self.y[groups], eta, variance, rule.inner)
        value, gradient, curvature = (site * self.weights[groups] for site in sites)
        rows = prior.rows / prior.scale[:, :, None]
        distance = prior.location / prior.scale - np.matvec(rows, state.mean)
        spread = 0.0 if state.root is None else ((rows @ state.root) ** 2).sum(axis=(1, 2))
        value = value.sum(axis=1) - ((distance**2).sum(axis=1) + spread) / 2
        gradient = np.vecmat(gradient, x) + np.vecmat(distance, rows)
        return self.dense_step(Sums(value, gradient, (x.mT * curvature[:, None]) @ x + rows.mT @ rows), state, rule)
