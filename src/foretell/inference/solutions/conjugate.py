"""`y ~ 1` for counts or trials: a batch of conjugate models, one for each `by` group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.conjugate.beta_binomial import BetaBinomial
from foretell.conjugate.gamma_poisson import GammaPoisson
from foretell.distributions.base import Distribution
from foretell.distributions.gaps import gaps_from
from foretell.distributions.predictive import Predictive
from foretell.formula.block import Block
from foretell.formula.entries import Entries
from foretell.formula.totals import Totals, add_up
from foretell.inference.batches import take
from foretell.inference.diagnostics import Diagnostics
from foretell.inference.known import space_of
from foretell.inference.moments import survey
from foretell.inference.normal.problem import Problem
from foretell.inference.posterior import Posterior
from foretell.inference.predictions.conjugate_rows import ConjugateRows
from foretell.inference.predictions.quantities import Mean, draw_together
from foretell.inference.predictions.targets import Targets, coefficient_rows
from foretell.inference.routes.choice import Approximation, approximate
from foretell.inference.routes.start import starting_point
from foretell.inference.rows import HeldRows, training_rows
from foretell.inference.setup import Setup
from foretell.inference.solutions.approximate import worst
from foretell.inference.solutions.base import Solution
from foretell.inference.solutions.fitted import Counts, Fitted, LeftOut, extended
from foretell.priors.coefficients import CoefficientPrior, Law, Priors
from foretell.priors.stated import find
from foretell.priors.text import make_prior
from foretell.tables.source import Source
from foretell.threads import slices

_MODELS: dict[str, Any] = {"probability": BetaBinomial, "rate": GammaPoisson}
_FLAT = CoefficientPrior(np.ones((1, 1)), np.zeros(1), np.full(1, np.inf), np.full(1, np.inf), ())


@dataclass(frozen=True, eq=False)
class Conjugate(Fitted):
    """Each group's `total` outcome, and its `size`: the trials or the exposure."""

    total: Floats
    size: Floats

    @staticmethod
    def fit(setup: Setup, totals: Totals, source: Source) -> tuple[Conjugate, Counts]:
        """Fit from the sums of `source`."""
        _check(setup, totals, source)
        fitted = Conjugate(setup, _priors(setup, totals), totals.outcome, totals.size)
        return fitted, Counts(totals.count, totals.dropped)

    @cached_property
    def model(self) -> Any:
        """The posterior of every group."""
        return self._prior_model._after(self.total, self.size)

    @property
    def _prior_model(self) -> Any:
        (name, law), *_ = self.priors.hyper.items()
        return _MODELS[name](*law.parameters)

    @property
    def _is_exact(self) -> bool:
        return self.setup.method in {"auto", "exact"}

    @cached_property
    def _fits(self) -> tuple[Approximation, ...]:
        """By the route asked for. Prior and rows together are one row's likelihood under a flat prior on η."""
        first, second = (np.asarray(part) for part in self.model._laws()[0].parameters)
        setup, fits, is_rate = self.setup, [], self.names == ("rate",)
        for y, other in zip(first[:, None], second[:, None], strict=True):
            rows = HeldRows(self._row(y, other if is_rate else y + other))
            problem, space = Problem(setup.family, setup.layout, rows, _FLAT), space_of(setup, self.priors)
            found = survey(setup.family, rows, np.zeros((1, 1)))
            assert found is not None
            fits.append(approximate(problem, space, starting_point(setup, problem, space, found), found, setup.method))
        return tuple(fits)

    @property
    def diagnostics(self) -> Diagnostics:
        if self._is_exact:
            return Diagnostics("exact", 0.0, "a conjugate posterior")
        return worst(self.setup, [replace(fit.diagnostics, error=self._error(g)) for g, fit in enumerate(self._fits)])

    def _error(self, group: int) -> float:
        """The exact answer is at hand, so a route's error is measured: for one unit, or as many as were seen."""
        design = self.setup.design
        size = np.array([max(self.size[group], 1.0) if design.trials or design.exposure else 1.0])
        exact = self.model.predict_rows([group], size)
        return float(
            gaps_from(exact, np.linspace(0.02, 0.98, 25))(self.posterior(group).compound(self._row(None, size))).max()
        )

    def _row(self, y: Floats | None, size: Floats) -> Block:
        offset, trials, exposure = (np.log(size), None, size) if self.names == ("rate",) else (None, size, None)
        return Block(Entries.of(np.ones((1, 1))), offset, y, trials, exposure, None, (), (), None, np.arange(1))

    def posterior(self, group: int) -> Posterior:
        return self._fits[group].posterior

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.priors.hyper)

    def parameters(self) -> list[tuple[tuple[str, ...], Distribution]]:
        if self._is_exact:
            return [(self.names, self.model.parameter())]
        return [(self.names, Mean(self, coefficient_rows(self.setup, np.arange(1))))]

    def draws(self, size: int, rng: np.random.Generator, block: Block | None = None) -> list[Floats]:
        law: Any = self.parameters()[0][1]
        values = law._rvs(size, rng) if self._is_exact else draw_together([law], size, rng)[0]
        if block is None:
            return [values]
        return [
            values,
            self.setup.family.link.eta(values[:, block.groups]) + (0.0 if block.offset is None else block.offset),
        ]

    def _rows(self, targets: Targets) -> tuple[Ints, Floats]:
        block = targets.block()
        return block.groups, np.where(targets.missing, np.nan, block.sizes)

    def predictive(self, targets: Targets) -> Predictive:
        if not self._is_exact:
            return super().predictive(targets)
        return ConjugateRows(self.model.predict_rows(*self._rows(targets)), targets)

    def means(self, targets: Targets) -> Distribution:
        if not self._is_exact:
            return super().means(targets)
        groups, sizes = self._rows(targets)
        per_unit = self.model.parameter()[groups]
        return per_unit if (sizes == 1).all() else per_unit.transform(partial(np.multiply, np.maximum(sizes, 1e-300)))

    def plugged_in(self, at: Any) -> Solution:
        if at is None or (isinstance(at, dict) and "Intercept" in at):
            return super().plugged_in(at)
        value = at.get(self.names[0]) if isinstance(at, dict) else at
        return super().plugged_in({"Intercept": self.setup.family.link.eta(np.asarray(value, dtype=float))})

    def before_data(self) -> Solution:
        return replace(self._exact(), total=np.zeros_like(self.total), size=np.zeros_like(self.size))

    def _exact(self) -> Self:
        return replace(self, setup=replace(self.setup, method="exact"))

    def updated(self, source: Source, earlier: Source | None) -> tuple[Self, Counts]:
        design, totals = add_up(self.setup.design, source)
        setup, known = replace(self.setup, design=design), self.setup.groups
        _check(setup, totals, source)
        total, size = (np.pad(old, (0, setup.groups - known)) for old in (self.total, self.size))
        priors = extended(self.priors, _priors(setup, totals), known)
        return type(self)(setup, priors, total + totals.outcome, size + totals.size), Counts(
            totals.count, totals.dropped
        )

    def refitted(self, block: Block, quickly: bool = False) -> Self:
        groups, weights = block.groups, block.repeats
        total, size = (np.bincount(groups, weights * part, len(self.total)) for part in (block.outcomes, block.sizes))
        return replace(self, total=total, size=size)

    def only(self, group: int) -> Self:
        return type(self)(*self._one_group(group), *take((self.total, self.size), slice(group, group + 1)))

    def left_out(self, block: Block) -> list[tuple[Ints, Callable[[], LeftOut]]]:
        def run(rows: Block) -> LeftOut:
            groups, y, sizes = rows.groups, rows.outcomes, rows.sizes
            others = np.maximum(self.total[groups] - y, 0), np.maximum(self.size[groups] - sizes, 0)
            law = self._prior_model._pick(groups)._after(*others)._predictive(sizes)
            return LeftOut(law, law._logp(y), np.zeros(len(rows)))

        return [
            (np.arange(rows.start, rows.stop), partial(run, block.take(rows))) for rows in slices(len(block), 1 << 16)
        ]


def _check(setup: Setup, totals: Totals, source: Source) -> None:
    """The sums say whether any outcome breaks a rule; only then are the rows read, to name it."""
    if totals.negative or totals.fractional or (totals.above_trials and setup.conjugate_name == "probability"):
        training_rows(setup, source).reduce(len)


def _priors(setup: Setup, totals: Totals) -> Priors:
    name = setup.conjugate_name
    assert name is not None
    if found := find(setup.stated, (name,)):
        prior = found[1]
    elif name == "probability":
        prior = make_prior("beta", 0.5, 0.5)
    else:
        prior = make_prior(
            "gamma", 0.5, 0.001 * np.where(totals.rows > 0, totals.size / np.maximum(totals.rows, 1e-300), 1.0)
        )
    nothing = np.zeros((setup.groups, 0))
    coefficients = CoefficientPrior(np.zeros((setup.groups, 0, 0)), nothing, nothing, nothing, ())
    return Priors(coefficients, {name: Law.of(name, prior, setup.groups)})
