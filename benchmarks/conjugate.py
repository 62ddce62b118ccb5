"""Many conjugate problems at once, beside SciPy and Polars."""

import numpy as np
import polars as pl

import foretell as ft
from benchmarks.harness import agree, costs, faster, job

PROBLEMS = 1_000_000
BETA_BINOMIAL_SAMPLE = 2_000


@job
def beta_binomial(scale):
    from scipy.stats import betabinom

    rng, count = np.random.default_rng(0), scale.rows(PROBLEMS)
    seen, future = rng.integers(30, 101, size=(2, count))
    y = rng.binomial(seen, rng.beta(2, 5, count))
    sample = slice(BETA_BINOMIAL_SAMPLE)
    ours = scale.time(lambda: ft.BetaBinomial(1, 1).update_separately(y, trials=seen).predict(trials=future).interval())
    theirs = scale.time(lambda: betabinom(future[sample], 1 + y[sample], 1 + (seen - y)[sample]).interval(0.95), 1)
    agree("intervals", np.array(ours.answer)[:, sample], theirs.answer, 0)
    peer, seconds = f"SciPy `betabinom`, scaled from {sample.stop:,}", theirs.seconds * count / sample.stop
    yield faster(f"95% intervals, {count:,} beta-binomial problems", ours.seconds, peer, seconds, 1000)


def _demand(scale):
    """Return the number of products, and foretell's and SciPy's law of each one's demand next week."""
    from scipy.stats import nbinom

    rng, count = np.random.default_rng(0), scale.rows(PROBLEMS)
    days = rng.uniform(7, 60, count)
    sold = rng.poisson(rng.gamma(2, 1, count) * days)
    return (
        count,
        lambda: ft.GammaPoisson(2, 1).update_separately(sold, exposure=days).predict(exposure=7),
        lambda: nbinom(2 + sold, (1 + days) / (1 + days + 7)),
    )


@job
def gamma_poisson(scale):
    count, our_law, their_law = _demand(scale)
    ours, theirs = scale.time(lambda: our_law().interval()), scale.time(lambda: their_law().interval(0.95), 1)
    agree("intervals", ours.answer, theirs.answer, 0)
    yield faster(f"95% intervals, {count:,} gamma-Poisson problems", ours.seconds, "SciPy `nbinom`", theirs.seconds, 30)


@job
def best_quantity(scale):
    count, our_law, their_law = _demand(scale)
    ours = scale.time(lambda: our_law().best_quantity(cost_under=4, cost_over=1))
    theirs = scale.time(lambda: their_law().ppf(0.8), 1)
    agree("quantities", ours.answer, theirs.answer, 0)
    work = f"`best_quantity`, {count:,} gamma-Poisson problems"
    yield faster(work, ours.seconds, "SciPy `nbinom.ppf`", theirs.seconds, 30)


@job
def by_groups(scale):
    rng, rows = np.random.default_rng(0), scale.rows(10_000_000)
    group = rng.integers(rows // 10, size=rows)
    table = pl.DataFrame({"group": group, "y": rng.poisson(rng.gamma(2, 1, rows // 10)[group])})
    ours = scale.time(lambda: ft.fit("y ~ 1", table, family="poisson", by="group"), 3)
    floor = scale.time(lambda: table.group_by("group").agg(pl.col("y").sum()), 3)
    sums = table.group_by("group").agg(pl.col("y").sum(), pl.len())
    agree("means", ours.answer.predict(sums.select("group")).mean(), (sums["y"] + 0.5) / (sums["len"] + 0.001), 1e-9)
    work = f"`y ~ 1` with `by`, {rows:,} rows in {rows // 10:,} groups"
    yield costs(work, ours.seconds, "A Polars group-by sum", floor.seconds, 3)
