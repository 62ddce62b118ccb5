"""Poisson regression on a million rows, beside glum and SciPy."""

import numpy as np

from benchmarks.harness import agree, costs, extra_bytes, faster, job, under
from benchmarks.simulated import design_matrix, fit_poisson, moments, poisson_table

ROWS = 1_000_000


@job
def poisson_fit(scale):
    from glum import GeneralizedLinearRegressor

    def their_fit():
        fit = GeneralizedLinearRegressor(family="poisson", alpha=0).fit(X, y)
        return fit.coef_, fit.covariance_matrix(X, y, robust=False, expected_information=True)

    table = poisson_table(rows := scale.rows(ROWS))
    X, y = design_matrix(table), table["y"].to_numpy()
    ours, theirs = scale.time(lambda: fit_poisson(table), 3), scale.time(their_fit, 3)
    (mean, sd), (coef, cov) = moments(ours.answer, table.columns[:-1]), theirs.answer
    agree("coefficients, in standard deviations,", mean / sd, coef / sd, 0.1)
    agree("relative standard deviations", np.sqrt(np.diag(cov))[1:] / sd, 1, 0.03)
    work = f"Poisson fit, {rows:,} × 30"
    yield faster(f"{work}, check included", ours.seconds, "glum with its covariance", theirs.seconds, 3)
    yield under(f"{work}: extra memory", extra_bytes(poisson_table, fit_poisson, rows), 200e6)


def _plug_in(model, table):
    """Return a function that gives SciPy's law of the table's outcomes at the posterior mean."""
    from scipy.stats import poisson

    X, coef = design_matrix(table), moments(model, ["Intercept", *table.columns[:-1]])[0]
    return lambda: poisson(np.exp(coef[0] + X @ coef[1:]))


@job
def poisson_intervals(scale):
    rows = scale.rows(ROWS)
    model, new = fit_poisson(poisson_table(rows)), poisson_table(rows, seed=1)
    their_law = _plug_in(model, new)
    ours, theirs = (
        scale.time(lambda: model.predict(new).interval(), 3),
        scale.time(lambda: their_law().interval(0.95), 1),
    )
    # Parameter uncertainty moves a few bounds by one count.
    agree("intervals", ours.answer, theirs.answer, 1)
    agree("intervals, on average,", np.mean(np.not_equal(ours.answer, theirs.answer)), 0, 0.05)
    work = f"Poisson intervals, {rows:,} new rows"
    yield faster(work, ours.seconds, "SciPy `poisson`, without parameter uncertainty", theirs.seconds, 2)


def fit_and_score(table):
    return fit_poisson(table).loo().elpd


@job
def poisson_loo(scale):
    table = poisson_table(rows := scale.rows(ROWS))
    # A model remembers its leave-one-out, so each timing needs a new fit.
    fit, both = scale.time(lambda: fit_poisson(table), 3), scale.time(lambda: fit_and_score(table), 3)
    in_sample = _plug_in(fit.answer, table)().logpmf(table["y"].to_numpy()).sum()
    agree("elpd and Akaike's estimate of it", both.answer, in_sample - table.width, 3)
    yield costs(f"`loo().elpd`, Poisson, {rows:,} × 30", both.seconds - fit.seconds, "Its fit", fit.seconds, 5)
