"""What ten times the rows costs, in time and in memory beyond the table itself."""

from benchmarks.counts import fit_and_score
from benchmarks.harness import costs, extra_bytes, job, size
from benchmarks.simulated import fit_grouped, fit_linear, fit_poisson, grouped_table, linear_table, poisson_table

# A process's memory moves by a few megabytes on its own, so a smaller figure counts as this much.
MEMORY_FLOOR = 10e6


def _seconds(scale, work, table):
    return scale.time(lambda: work(table), 3).seconds


def _tenfold(scale, name, make, work):
    few = scale.rows(100_000)
    title, tenth = f"{name}, {10 * few:,} rows", "A tenth of the rows"
    small, large = (_seconds(scale, work, make(rows)) for rows in (few, 10 * few))
    yield costs(title, large, tenth, small, 12)
    small, large = (max(extra_bytes(make, work, rows), MEMORY_FLOOR) for rows in (few, 10 * few))
    yield costs(f"{title}: extra memory", large, tenth, small, 12, size)


@job
def scaling_linear(scale):
    yield from _tenfold(scale, "Linear fit", linear_table, fit_linear)


@job
def scaling_poisson(scale):
    yield from _tenfold(scale, "Poisson fit", poisson_table, fit_poisson)


@job
def scaling_loo(scale):
    yield from _tenfold(scale, "Poisson fit and `loo()`", poisson_table, fit_and_score)


@job
def scaling_groups(scale):
    yield from _tenfold(scale, "Bernoulli fit in groups of 20", grouped_table, fit_grouped)
