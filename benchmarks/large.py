"""Fits from Parquet files, batch by batch and on Dask. The files take 4 GB in the temporary folder."""

import os
import tempfile
from contextlib import contextmanager
from functools import partial
from operator import itemgetter
from pathlib import Path

from benchmarks.harness import agree, costs, faster, in_fresh_process, job, resident_bytes, under
from benchmarks.simulated import fit_linear, fit_poisson, moments, poisson_table

FILE_ROWS = 1_000_000
COLUMNS = 10
SLOPES = [f"x{j}" for j in range(COLUMNS)]


@contextmanager
def _files(scale, count):
    """A folder of files named 000.parquet and up."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            table = poisson_table(scale.rows(FILE_ROWS), COLUMNS, seed=number)
            table.write_parquet(Path(folder) / f"{number:03}.parquet", compression="snappy")
        os.sync()  # Else the disk would still be writing them during the timing.
        yield Path(folder)


def _measured(scale, fit, folder):
    """Return the seconds and slopes of fits to the first five files and to all, and this process's peak memory."""
    # The system may drop 4 GB of files from its cache, but not a tenth of them. The quickest run finds both there.
    few, everything = (
        min((scale.time(partial(fit, str(folder / names)), 1, lambda: None) for _ in range(4)), key=itemgetter(0))
        for names in ("00[0-4].parquet", "*.parquet")
    )
    return [(timing.seconds, *moments(timing.answer, SLOPES)) for timing in (few, everything)], resident_bytes()


@job
def parquet(scale):
    rows = 50 * scale.rows(FILE_ROWS)
    with _files(scale, 50) as folder:
        for name, fit in {"Linear": fit_linear, "Poisson": fit_poisson}.items():
            ((few, their_mean, sd), (seconds, mean, _)), peak = in_fresh_process(_measured, scale, fit, folder)
            agree("slopes, in standard deviations,", mean / sd, their_mean / sd, 5)
            work = f"{name} fit from Parquet, {rows:,} × {COLUMNS}"
            yield costs(work, seconds, "A tenth of the rows", few, 12)
            yield under(f"{work}: peak memory", peak, 1e9)


def _on_cluster(scale, folder, workers):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster):
        return scale.time(
            lambda: fit_poisson(dd.read_parquet(folder)),
            1,
            warm_up=lambda: fit_poisson(dd.read_parquet(folder).partitions[:2]),
        )


@job
def dask(scale):
    with _files(scale, 12) as folder:
        one, two = _on_cluster(scale, folder, 1), _on_cluster(scale, folder, 2)
    agree("slopes", moments(one.answer, SLOPES), moments(two.answer, SLOPES), 1e-8)
    work = f"Poisson fit on two Dask workers, {12 * scale.rows(FILE_ROWS):,} × {COLUMNS}"
    yield faster(work, two.seconds, "One worker", one.seconds, 1.5)
