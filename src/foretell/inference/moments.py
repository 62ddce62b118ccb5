"""One pass over the rows: all that a linear model needs, and what default priors and starting values are set from."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from foretell.arrays import Floats
from foretell.codes import add_by_code
from foretell.families import Family
from foretell.formula.block import Block
from foretell.inference.linalg import diagonal
from foretell.inference.rows import Rows, no_rows
from foretell.inference.setup import Setup


@dataclass(frozen=True, eq=False)
class Moments:
    """For each `by` group, of the columns of x and, last, the working outcome less the offset and `x @ pilot`.

    `scatter` sums products about the `mean`. A pilot fit keeps the digits of residuals that are tiny beside the signal.
    """

    weight: Floats
    mean: Floats
    scatter: Floats
    pilot: Floats

    def __add__(self, other: Moments) -> Moments:
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / np.maximum(weight, 1e-300)
        between = (self.weight * share)[:, None, None] * gap[:, :, None] * gap[:, None, :]
        return Moments(weight, self.mean + share[:, None] * gap, self.scatter + other.scatter + between, self.pilot)

    @cached_property
    def variances(self) -> Floats:
        """The variance of each column; exactly zero for one that is constant up to rounding."""
        variances = diagonal(self.scatter) / np.maximum(self.weight, 1e-300)[:, None]
        noise = np.append(np.full(variances.shape[1] - 1, 1e-13), 1e-30)
        return np.where(variances > noise * self.mean**2, variances, 0.0)

    @cached_property
    def triangle(self) -> tuple[Floats, Floats, Floats, Floats]:
        """R and t with ‖t − R b‖² + s the centred sum of squares at slopes b; s; and the b that minimises it."""
        sds = np.sqrt(self.variances[:, :-1] * self.weight[:, None])
        inverse = np.divide(1.0, sds, out=np.zeros_like(sds), where=sds > 0)
        values, vectors = np.linalg.eigh(self.scatter[:, :-1, :-1] * inverse[:, :, None] * inverse[:, None, :])
        kept = values > 2e-14 * max(values.shape[1], 10)
        roots = np.sqrt(np.where(kept, values, 1.0))
        target = kept * np.vecmat(self.scatter[:, :-1, -1] * inverse, vectors) / roots
        squares = np.maximum(self.scatter[:, -1, -1] - np.vecdot(target, target), 0.0)
        root = (kept * roots)[:, :, None] * vectors.mT * sds[:, None, :]
        return root, target, squares, np.matvec(vectors, target / roots) * inverse

    def repiloted(self, step: Floats) -> Moments:
        """The same rows' moments about the pilot `self.pilot + step`."""
        weights = np.concatenate([-step, np.ones((len(step), 1))], axis=1)
        mean, products = self.mean.copy(), self.scatter.copy()
        mean[:, -1] = np.vecdot(self.mean, weights)
        products[:, -1] = products[:, :, -1] = np.matvec(self.scatter, weights)
        products[:, -1, -1] = np.vecdot(products[:, -1], weights)
        return Moments(self.weight, mean, products, self.pilot + step)


@dataclass(frozen=True, eq=False)
class Survey:
    """The moments, and for each group the sums of the outcome, the trials or exposure, and the other offsets.

    `low` and `high` bound each column of x. Families with a normal posterior have no use for them.
    """

    moments: Moments
    sums: Floats
    low: Floats
    high: Floats
    rows: int

    def __add__(self, other: Survey) -> Survey:
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Survey(self.moments + other.moments, self.sums + other.sums, low, high, self.rows + other.rows)

    def level(self, family: type[Family]) -> Floats:
        """Each group's average η, less its offset."""
        total, size, offset = self.sums.T
        offset = offset / np.maximum(self.moments.weight, 1e-300)
        return family.level(total, size, self.moments.mean[:, -1] + offset) - offset

    def resolution(self) -> float:
        """The least noise in the working outcomes that an iterative fit can tell from none."""
        return float(1e-9 * self.working_sd()[0] + 1e-12 * abs(self.moments.mean[0, -1]))

    def working_sd(self) -> Floats:
        """Each group's spread of working outcomes; for a constant one, its size or else 1."""
        sd, size = np.sqrt(self.moments.variances[:, -1]), np.abs(self.moments.mean[:, -1])
        return np.where(sd > 0, sd, np.where(size > 0, size, 1.0))


def survey(family: type[Family], rows: Rows, pilot: Floats) -> Survey | None:
    """Make the pass. `pilot` has a row for each group. Returns None if there are no rows."""
    return rows.reduce(partial(_survey_block, family, pilot)) if rows.count else None


def surveyed(setup: Setup, rows: Rows, pilot: Floats) -> Survey:
    """`survey`, for rows of which there must be some."""
    if (found := survey(setup.family, rows, pilot)) is None:
        raise no_rows(setup)
    return found


def residuals(family: type[Family], block: Block, pilot: Floats) -> Floats:
    """The working outcomes, less the offset and each group's pilot fit."""
    target = family.working(block.outcomes, block.trials) - (0.0 if block.offset is None else block.offset)
    if not pilot.any():
        return target
    return target - (block.entries.times(pilot[0]) if block.by is None else np.vecdot(block.x, pilot[block.by]))


def _survey_block(family: type[Family], pilot: Floats, block: Block) -> Survey:
    target = residuals(family, block, pilot)
    weights = block.repeats
    offset = 0.0 if block.offset is None else block.offset - (0.0 if block.exposure is None else np.log(block.exposure))
    if block.by is None:
        moments = _moments(block, target, weights, pilot)
        sums = np.array([[(weights * part).sum() for part in (block.outcomes, block.sizes, offset)]])
    else:
        moments = _group_moments(replace(block, weights=weights), target, pilot)
        sums = np.column_stack(
            [add_by_code(weights * part, block.by, len(pilot)) for part in (block.outcomes, block.sizes, offset)]
        )
    low, high = (np.zeros(0), np.zeros(0)) if family.normal else block.entries.ranges()
    return Survey(moments, sums, low, high, len(block))


def _moments(block: Block, target: Floats, weights: Floats, pilot: Floats) -> Moments:
    """x is nearly centred already, so it is used as it is and never copied."""
    total, p = weights.sum(), block.entries.width
    centre = target[0] + weights @ (target - target[0]) / total
    target = target - centre
    sums, cross = block.entries.added(weights), block.entries.added(weights * target)
    products = np.empty((1, p + 1, p + 1))
    products[0, :p, :p] = block.entries.gram(weights[None])[0] - np.outer(sums, sums / total)
    products[0, :p, p] = products[0, p, :p] = cross - sums * (weights @ target) / total
    products[0, p, p] = (weights * target) @ target
    return Moments(np.array([total]), np.append(sums / total, centre)[None], products, pilot)


def _group_moments(block: Block, target: Floats, pilot: Floats) -> Moments:
    assert block.by is not None
    assert block.weights is not None
    groups, columns = len(pilot), np.vstack([block.x.T, target])
    total = add_by_code(block.weights, block.by, groups)
    mean = add_by_code(columns * block.weights, block.by, groups) / np.maximum(total, 1e-300)
    columns -= mean[:, block.by]
    products = np.zeros((groups, len(columns), len(columns)))
    for at, column in enumerate(columns):
        if column.any():
            sums = add_by_code(columns[at:] * (column * block.weights), block.by, groups).T
            products[:, at, at:] = products[:, at:, at] = sums
    return Moments(total, mean.T, products, pilot)
