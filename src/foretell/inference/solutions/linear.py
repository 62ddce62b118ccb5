"""The exact fit of a Gaussian or lognormal regression without grouping terms, for all `by` groups at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from foretell.arrays import Bools, Floats, Ints
from foretell.distributions.base import Distribution, quiet
from foretell.distributions.point_mass import PointMass
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.blend import BLOCK
from foretell.distributions.regression.compound import Compound
from foretell.distributions.regression.links import LOG
from foretell.distributions.regression.stitched import Part, Stitched
from foretell.distributions.tabulated import Tabulated, grid_table
from foretell.formula.block import Block
from foretell.inference.batches import combine, take
from foretell.inference.defaults import priors_in_force
from foretell.inference.diagnostics import Diagnostics
from foretell.inference.hyper.space import Hyper
from foretell.inference.leaving import reweighted
from foretell.inference.moments import Moments, Survey, survey, surveyed
from foretell.inference.normal.state import State
from foretell.inference.posterior import Posterior, central
from foretell.inference.predictions.linear_rows import LinearRows, Shortcut
from foretell.inference.predictions.stacks import Stack
from foretell.inference.predictions.targets import Targets
from foretell.inference.rows import HeldRows, Rows, training_rows
from foretell.inference.setup import Setup
from foretell.inference.solutions.fitted import Counts, Fitted, LeftOut, extended
from foretell.inference.spectrum import NODES, Quadrature
from foretell.tables.source import Source
from foretell.threads import slices

# A residual sum of squares below this share of the total has lost too many digits, and takes a second pass.
_NEAR_PERFECT = 1e-5
# The quadrature of all groups is kept if it has no more entries than this; else each block works out its own.
_KEPT_CELLS = 5_000_000


@dataclass(frozen=True, eq=False)
class Linear(Fitted):
    """The `moments` are all that it keeps of its rows."""

    moments: Moments

    @staticmethod
    def fit(setup: Setup, rows: Rows) -> tuple[Linear, Counts]:
        """Fit in one pass, or two if the fit is nearly perfect."""
        found = surveyed(setup, rows, np.zeros((setup.groups, setup.layout.columns)))
        fitted = Linear(setup, priors_in_force(setup, found), _refined(setup, rows, found, None))
        return fitted, Counts(found.rows, rows.dropped)

    @property
    def diagnostics(self) -> Diagnostics:
        is_known = self.priors.hyper["sigma"].law == "fixed"
        return Diagnostics("exact", 0.0, "a normal posterior" + ("" if is_known else ", with a quadrature over sigma"))

    def updated(self, source: Source, earlier: Source | None) -> tuple[Self, Counts]:
        setup, known = replace(self.setup, design=self.setup.design.extended(source)), self.setup.groups
        old = combine(
            lambda array: np.concatenate([array, np.zeros((setup.groups - known, *array.shape[1:]))]), self.moments
        )
        rows = training_rows(setup, source)
        found = surveyed(setup, rows, old.pilot)
        priors = extended(self.priors, priors_in_force(setup, found), known)
        return type(self)(setup, priors, _refined(setup, rows, found, old)), Counts(found.rows, rows.dropped)

    def refitted(self, block: Block, quickly: bool = False) -> Self:
        rows = HeldRows(block if block.weights is None else block.take(block.weights > 0))
        found = survey(self.setup.family, rows, np.zeros_like(self.moments.pilot))
        moments = combine(np.zeros_like, self.moments) if found is None else _refined(self.setup, rows, found, None)
        return replace(self, moments=moments)

    def only(self, group: int) -> Self:
        return type(self)(*self._one_group(group), take(self.moments, slice(group, group + 1)))

    @cached_property
    def _whole(self) -> Quadrature:
        return Quadrature.of(self.moments, self.priors)

    @cached_property
    def _shortcut(self) -> Shortcut:
        return Shortcut(self._whole)

    def _quadrature(self, groups: Ints) -> tuple[Quadrature, Ints]:
        """A quadrature that covers these groups, and their places in it."""
        if self.setup.groups == 1 or self.moments.scatter.size + self.setup.groups * NODES <= _KEPT_CELLS:
            return self._whole, groups
        distinct, places = np.unique(groups, return_inverse=True)
        return Quadrature.of(*take((self.moments, self.priors), distinct)), places

    @cached_property
    def _posteriors(self) -> dict[int, Posterior]:
        return {}

    @quiet
    def posterior(self, group: int) -> Posterior:
        if self.setup.groups > 1:
            return self.only(group).posterior(0)
        if not self._posteriors:
            quadrature, spectrum = self._whole, self._whole.spectrum
            # Each node holds a whole covariance root, so a wide model gets fewer, over the part that has weight.
            sigma, weights = quadrature.nodes if self.setup.layout.columns <= 100 else quadrature.grid(13, 0.55)
            mean, variance = (part[:, 0] for part in spectrum.given(sigma))
            state = State(
                spectrum.origin + mean @ spectrum.rotation[0].T, spectrum.rotation * np.sqrt(variance)[:, None]
            )
            hyper, tables = Hyper(np.log(sigma), {"sigma": sigma}, ()), {"sigma": _sigma_table(quadrature)[:, 0]}
            found = Posterior(
                self.setup.family_name, self.setup.layout, weights[:, 0], hyper, state, {"sigma": sigma[:, 0]}, tables
            )
            self._posteriors[0] = found.at(np.flatnonzero(weights[:, 0] > 1e-16))
        return self._posteriors[0]

    def is_stacked(self, groups: Ints) -> Bools:
        return np.full(len(groups), self._can_stack)

    def stack(self, groups: Ints) -> Stack:
        quadrature, places = self._quadrature(groups)
        spectrum, sigma, weights = quadrature.of_rows(places)
        mean, variance = (part.swapaxes(0, 1) for part in spectrum.given(sigma))
        mean, root = (
            spectrum.origin[:, None] + mean @ spectrum.rotation.mT,
            spectrum.rotation[:, None] * np.sqrt(variance)[:, :, None],
        )
        return Stack(self.setup.family, weights.T, {"sigma": sigma.T}, mean, root)

    def parts(self, targets: Targets, law: Callable[[Block], Distribution]) -> list[Part]:
        rows, p = np.flatnonzero(~targets.missing), self.setup.layout.columns
        nodes, size = (NODES + p * p // 8, 4 * BLOCK) if self.setup.groups > 1 else (p + 8, 32 * BLOCK)
        return Stitched.blocks(rows, lambda index: law(targets.block(index)), nodes, size)

    def compound(self, block: Block) -> Compound:
        quadrature, places = self._quadrature(block.groups)
        offset = 0.0 if block.offset is None else block.offset
        if len(quadrature.spectrum.spare) == 1:
            spectrum, (sigma, weights) = quadrature.spectrum, quadrature.nodes
            turned, (mean, variance) = block.entries.times(spectrum.rotation[0].T), spectrum.given(sigma)
            mean, variance = mean[:, 0] @ turned, variance[:, 0] @ turned**2
            centre = block.entries.times(spectrum.origin[0])
        else:
            spectrum, sigma, weights = quadrature.of_rows(places)
            turned, (mean, variance) = np.vecmat(block.x, spectrum.rotation), spectrum.given(sigma)
            mean, variance = np.einsum("knp,np->kn", mean, turned), np.einsum("knp,np->kn", variance, turned**2)
            centre = np.vecdot(block.x, spectrum.origin)
        eta = Bell(mean + (offset + centre), np.sqrt(variance))
        inside = central(weights).astype(float) if self.setup.family.link is LOG else None
        return Compound(self.setup.family.given({"sigma": sigma}), weights, eta, inside)

    def marginals(self, block: Block) -> Distribution:
        return (
            self.compound(block)
            if self.setup.groups > 1
            else LinearRows(self.setup.family, self._shortcut, block, self.compound)
        )

    def hyperparameter(self, name: str, groups: Ints) -> Distribution:
        if (law := self.priors.hyper[name]).law == "fixed":
            return PointMass(law.parameters[0][groups])
        distinct, places = np.unique(groups, return_inverse=True)
        quadrature = (
            self._whole if self.setup.groups == 1 else Quadrature.of(*take((self.moments, self.priors), distinct))
        )
        return Tabulated(_sigma_table(quadrature), link=LOG)._take(places)

    def left_out(self, block: Block) -> list[tuple[Ints, Callable[[], LeftOut]]]:
        runs = slices(len(block), 4 * BLOCK // (NODES + (self.setup.groups > 1) * self.setup.layout.columns**2 // 8))
        return [(np.arange(run.start, run.stop), partial(self._left_out, block.take(run))) for run in runs]

    def _left_out(self, block: Block) -> LeftOut:
        """Given sigma, leaving a row out is a rank-one change; the sigmas are then weighted anew."""
        full, y = self.compound(block), block.outcomes
        _, gradient, curvature = full.likelihood.slopes(y, full.eta.mean)
        rest = np.maximum(1 - curvature * full.eta.sd**2, 1e-16)
        variance = full.eta.sd**2 / rest
        law, scores = reweighted(
            full.likelihood, full.weights, Bell(full.eta.mean - variance * gradient, np.sqrt(variance)), y
        )
        if self.setup.family.link is LOG:
            law.central = central(law.weights).astype(float)
        # The grid must still hold the posterior without the row, and the leverage must have kept some digits.
        edges = (law.weights[0] + law.weights[-1]) * (len(law.weights) > 1)
        return LeftOut(law, scores, np.maximum(edges / 1e-8, (law.weights / rest).sum(axis=0) / 1e7))


def _sigma_table(quadrature: Quadrature) -> Floats:
    sigma, weights = quadrature.grid(400 if len(quadrature.spectrum.spare) < 100 else 120, 0.8)
    return grid_table(np.log(sigma), weights)


def _refined(setup: Setup, rows: Rows, found: Survey, earlier: Moments | None) -> Moments:
    """The moments of these rows and the earlier ones, taken again about a least-squares pilot if that is needed."""
    moments = found.moments if earlier is None else earlier + found.moments
    if not moments.variances[:, :-1].any():
        return moments
    _, _, squares, slopes = moments.triangle
    is_close = squares < _NEAR_PERFECT * moments.scatter[:, -1, -1]
    if not is_close.any():
        return moments
    step = slopes * is_close[:, None]
    again = surveyed(setup, rows, moments.pilot + step).moments
    return again if earlier is None else earlier.repiloted(step) + again
