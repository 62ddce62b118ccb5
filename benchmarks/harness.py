"""What the speed benchmarks share: timing, memory, agreement and the rows of the table."""

import gc
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

HEADER = "| Job | Work | foretell | Beside | Its figure | Result | Target | Met |\n" + "| --- " * 8 + "|"
STATUS = Path("/proc/self/status")
JOBS = {}


class Skipped(Exception):
    """The job cannot run here; the message says why."""


def job(function: Callable) -> Callable:
    """Register a function that takes a `Scale` and yields `Row`s."""
    JOBS[function.__name__] = function
    return function


class Timing(NamedTuple):
    seconds: float
    answer: object


@dataclass(frozen=True)
class Scale:
    """Full size, or a quick run that only shows that the jobs work."""

    quick: bool

    def rows(self, full: int) -> int:
        return max(full // 100, min(full, 2000)) if self.quick else full

    def time(self, work: Callable, repeats: int = 5, warm_up: Callable | None = None) -> Timing:
        """Return the median time of `work` after one warm-up, which for a slow peer can be a smaller problem."""
        if not self.quick:
            (warm_up or work)()
        seconds = []
        gc.collect()
        for _ in range(1 if self.quick else repeats):
            start = time.perf_counter()
            answer = work()
            seconds.append(time.perf_counter() - start)
        return Timing(statistics.median(seconds), answer)


def agree(what: str, ours, theirs, tolerance: float) -> None:
    """Fail the job unless the two answers are within `tolerance` everywhere."""
    gap = np.abs(np.asarray(ours, dtype=float) - np.asarray(theirs, dtype=float)).max()
    if not gap <= tolerance:
        raise AssertionError(f"{what} differ by {gap:.3g}, more than {tolerance:g}")


def in_fresh_process(function: Callable, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def resident_bytes(field: str = "VmHWM") -> int:
    """This process's peak memory, or with `VmRSS` its present memory."""
    if not STATUS.exists():
        raise Skipped("memory is read from Linux's /proc")
    return int(STATUS.read_text().partition(f"{field}:")[2].split()[0]) * 1024


def extra_bytes(make: Callable, work: Callable, rows: int) -> int:
    """The most memory that `work(make(rows))` takes beyond its input and the libraries, in a fresh process."""
    return in_fresh_process(_extra_bytes, make, work, rows)


def _extra_bytes(make: Callable, work: Callable, rows: int) -> int:
    work(make(min(rows, 2000)))
    data = make(rows)
    gc.collect()
    before = resident_bytes("VmRSS")
    STATUS.with_name("clear_refs").write_text("5")  # forget the peak so far
    work(data)
    return max(resident_bytes() - before, 1)


class Row(NamedTuple):
    work: str
    ours: str
    peer: str = ""
    theirs: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None

    def markdown(self, name: str) -> str:
        cells = [f"`{name}`", *self[:-1], {True: "yes", False: "**no**", None: ""}[self.met]]
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    return f"{_figure(seconds)} s" if seconds >= 1 else f"{_figure(seconds * 1e3)} ms"


def size(count: float) -> str:
    return f"{_figure(count / 1e6)} MB" if count >= 1e6 else f"{_figure(count / 1e3)} kB"


def faster(work: str, ours: float, peer: str, theirs: float, at_least: float | None = None) -> Row:
    """A row that says how many times as fast foretell is."""
    row = Row(work, duration(ours), peer, duration(theirs), f"{_figure(theirs / ours)}× as fast")
    return row if at_least is None else row._replace(target=f"≥ {at_least:,}×", met=bool(theirs / ours >= at_least))


def costs(work: str, ours: float, floor: str, theirs: float, at_most: float, unit: Callable = duration) -> Row:
    """A row that says how many times the floor's time, or memory, foretell takes."""
    ratio = ours / theirs
    return Row(work, unit(ours), floor, unit(theirs), f"{_figure(ratio)}× as much", f"≤ {at_most}×", ratio <= at_most)


def under(work: str, count: int, limit: float) -> Row:
    """A row that holds a number of bytes to a limit."""
    return Row(work, size(count), target=f"< {size(limit)}", met=count < limit)
