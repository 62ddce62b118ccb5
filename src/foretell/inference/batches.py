"""Records whose arrays all have one entry per node (or group) on their first axis."""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from foretell.arrays import Bools, Ints


def combine[T](function: Callable[..., Any], first: T, *others: T) -> T:
    """Apply `function` to the matching arrays of these records, through nested records, tuples and dicts."""
    result: Any = first
    if isinstance(first, np.ndarray):
        result = function(first, *others)
    elif isinstance(first, tuple):
        result = tuple(combine(function, *parts) for parts in zip(first, *others, strict=True))
    elif isinstance(first, dict):
        result = {key: combine(function, *(record[key] for record in (first, *others))) for key in first}  # type: ignore[index]
    elif is_dataclass(first):
        parts = ([getattr(record, field.name) for record in (first, *others)] for field in fields(first))
        build: Any = type(first)
        result = build(*(combine(function, *part) for part in parts))
    return result


def take[T](record: T, index: Ints | Bools | slice | int) -> T:
    """The record's entries at `index`."""
    return combine(lambda array: array[index], record)


def join[T](records: Sequence[T]) -> T:
    """The records' entries, one record after another."""
    return records[0] if len(records) == 1 else combine(lambda *arrays: np.concatenate(arrays), *records)


def put[T](record: T, index: Ints, entries: T) -> T:
    """A copy of the record with `entries` at `index`."""

    def replaced(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        if len(new) == len(old):
            return new
        old = old.copy()
        old[index] = new
        return old

    return combine(replaced, record, entries)
