"""Spread blocks of NumPy work over the cores."""

__lazy_modules__ = ["concurrent.futures", "threadpoolctl"]

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache

from threadpoolctl import ThreadpoolController

# One parallel map at a time: a second, or one nested in the first, would only compete for the same cores.
_busy = threading.Lock()
_is_guest = ContextVar("is_guest", default=False)


def slices(length: int, size: int) -> list[slice]:
    """Cut `length` items into runs of at most `size`; no items give one empty run."""
    size = max(size, 1)
    return [slice(start, min(start + size, length)) for start in range(0, max(length, 1), size)]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def on_one_core() -> Iterator[None]:
    """Start no threads, for a task whose scheduler shares out the cores itself."""
    token = _is_guest.set(True)
    try:
        yield
    finally:
        _is_guest.reset(token)


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep BLAS to one thread. NumPy and SciPy each have a pool, whose idle threads spin and hold up all others."""
    return _blas().limit(limits=1, user_api="blas")


def parallel_map[T, R](function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Return `function` of each item, in order. The items share the cores, so BLAS gets one thread meanwhile."""
    workers = min(os.process_cpu_count() or 1, len(items)) if len(items) > 1 else 1
    if workers < 2 or _is_guest.get() or not _busy.acquire(blocking=False):
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(workers)
    try:
        with one_blas_thread():
            # The context carries NumPy's error state into the threads.
            futures = [pool.submit(copy_context().run, function, item) for item in items]
            return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)
        _busy.release()
