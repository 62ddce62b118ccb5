"""The priors in force: those stated, and for the rest weak ones on the scale of the data."""

from typing import Any

import numpy as np

from foretell.arrays import Bools, Floats
from foretell.inference.hyper.names import cor_names, sd_name, sd_names
from foretell.inference.moments import Survey
from foretell.inference.setup import Setup
from foretell.priors.coefficients import CoefficientPrior, Law, Priors
from foretell.priors.stated import Names, coefficient_names, find
from foretell.priors.text import make_prior

# The names that the default priors on coefficients go by.
LEVEL, SLOPES = "Intercept", "coef"


def priors_in_force(setup: Setup, survey: Survey) -> Priors:
    """Each `by` group's priors, set from its own rows."""
    family, working_sd = setup.family, survey.working_sd()
    unit = family.unit(working_sd)

    def law(names: Names, owner: str, default: tuple[Any, ...]) -> Law:
        return Law.of(*(find(setup.stated, names) or (owner, make_prior(*default))), len(unit))

    hyper = {name: law((name,), name, default) for name, default in family.default_priors(working_sd).items()}
    for factor, sizes in zip(setup.design.factors, setup.effect_sizes, strict=True):
        for column, size in zip(factor.columns, sizes, strict=True):
            default = ("half_normal", family.prior_widths[2] * unit / size)
            hyper[sd_name(factor, column)] = law(sd_names(factor, column), sd_name(factor, column), default)
        if any(len(term) > 1 for term in factor.terms):
            hyper[cor_names(factor)[0]] = law(cor_names(factor), cor_names(factor)[0], ("lkj", 1.0))
    return Priors(_coefficient_prior(setup, survey, unit), hyper)


def _coefficient_prior(setup: Setup, survey: Survey, unit: Floats) -> CoefficientPrior:
    coordinates, moments = setup.coordinates, survey.moments
    found = [find(setup.stated, coefficient_names(name)) for name in coordinates.names]
    is_level = np.zeros(len(found), dtype=bool) if coordinates.constant is None else coordinates.constant != 0
    is_slope = ~is_level & np.array([entry is None for entry in found], dtype=bool)
    level = survey.level(setup.family)
    rows, scale = _slope_prior(setup, survey, is_slope, unit if is_level.any() else np.hypot(unit, level))
    # An intercept's default is about the average row, so where a column's zero lies is of no account.
    rows[:, is_level] += (moments.mean[:, :-1] * ~is_level)[:, None]
    scale[:, is_level] = setup.family.prior_widths[1] * unit[:, None]
    location, df = level[:, None] * is_level, np.full(scale.shape, np.inf)
    owners = [LEVEL if flag else SLOPES for flag in is_level]
    for at, (entry, column) in enumerate(zip(found, coordinates.free, strict=True)):
        if entry is not None:
            owners[at], (*freedom, centre, width) = entry[0], entry[1].parameters
            rows[:, at], location[:, at] = coordinates.to_raw[column], centre - coordinates.raw_origin[column]
            scale[:, at], df[:, at] = width, freedom[0] if freedom else np.inf
    return CoefficientPrior(rows, location, scale, df, tuple(owners))


def _slope_prior(setup: Setup, survey: Survey, is_slope: Bools, unit: Floats) -> tuple[Floats, Floats]:
    """Default rows and scales, for every column as though it were a slope."""
    family, moments = setup.family, survey.moments
    spread, is_category, is_plain = _spreads(setup, survey)
    per_sd, per_category, _ = family.prior_widths
    scale = np.where(is_category, per_category, per_sd) * unit[:, None] / spread
    # With few rows for the columns it is the sum of all their effects that must stay plausible.
    # A count says less than a measurement, and a wild slope costs more on a log scale.
    is_crowded = moments.weight < (4 if family.discrete else 2) * is_slope.sum()
    scale[is_crowded] /= np.sqrt(max(int(is_slope.sum()), 1) * (per_sd / 2) ** 2)
    rows = np.tile(np.eye(len(is_slope)), (len(unit), 1, 1))
    columns = np.flatnonzero(is_slope & is_plain.any(axis=0))
    if len(columns) > 1:
        block = np.ix_(np.arange(len(unit)), columns, columns)
        is_shared = is_plain[:, columns] & ~is_crowded[:, None]
        rows[block] = _decorrelating(moments.scatter[block], spread[:, columns], is_shared)
    return rows, scale


def _spreads(setup: Setup, survey: Survey) -> tuple[Floats, Bools, Bools]:
    """The change in each column that a slope's prior is scaled to; which are categories; which plain numbers."""
    coordinates, moments = setup.coordinates, survey.moments
    variance, mean = moments.variances[:, :-1], moments.mean[:, :-1]
    given = setup.design.spreads[coordinates.free]
    spread = np.sqrt(variance if coordinates.constant is not None else variance + mean**2)
    is_category = np.zeros(spread.shape, dtype=bool)
    if setup.family.discrete:
        # A rare category has a tiny sd, and a prior scaled to that would let a few zeros decide everything.
        is_two_valued = (variance > 0) & np.isclose(variance, (survey.high - mean) * (mean - survey.low), 1e-9, 0)
        is_category = (given == 1) | (np.isnan(given) & is_two_valued)
        spread = np.where(given > 0, given, np.where(is_category, survey.high - survey.low, spread))
    # A constant column is scaled to its own size.
    centres = 0.0 if coordinates.constant is None else coordinates.constant @ coordinates.to_raw[coordinates.free]
    size = np.where(given > 0, given, np.abs(mean - centres))
    is_plain = np.isnan(given) & (variance > 0) & ~is_category
    return np.where(spread > 0, spread, np.where(size > 0, size, 1.0)), is_category, is_plain


def _decorrelating(scatter: Floats, spread: Floats, is_shared: Bools) -> Floats:
    """Rows that put the prior on uncorrelated combinations of columns, so that year and year² are not shrunk."""
    sds = np.sqrt(np.where(is_shared, np.diagonal(scatter, axis1=1, axis2=2), 1.0))
    both = is_shared[:, :, None] & is_shared[:, None, :]
    correlation = np.where(both, scatter / sds[:, :, None] / sds[:, None, :], np.eye(spread.shape[1]))
    values, vectors = np.linalg.eigh(correlation)
    root = vectors * np.sqrt(np.where(values > 1e-11, values, 1.0))[:, None, :] @ vectors.mT
    return root * spread[:, None, :] / spread[:, :, None]
