"""Turn what a caller passed into checked arrays, and results back into plain numbers."""

from textwrap import shorten
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Bools, Floats
from foretell.errors import InputError

# A float where every input was a scalar, else an array of floats.
type Values = Any
type Seed = int | np.random.Generator | np.random.SeedSequence | None


def numbers(values: ArrayLike, name: str) -> Floats:
    """Return `values` as an array of floats. A masked entry is missing, and a table of one column is that column."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"found values of type {array.dtype}")
        # A table's column knows how to turn its own missing values into NaN.
        array = np.asarray(values if array.dtype == object else array, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        reason = "its rows differ in length" if "inhomogeneous" in str(error) else shorten(str(error), 120)
        raise InputError(f"{name} must be a number or an array of numbers ({reason})") from None
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        return np.where(values.mask, np.nan, array)
    return array[:, 0] if array.shape[1:] == (1,) and hasattr(values, "columns") else array


def refuse(bad: Bools | np.bool_, values: Floats, name: str, cure: str) -> None:
    """Raise an error that names the first of `values` that is `bad`, and its place."""
    if not bad.any():
        return
    place = tuple(int(i) for i in np.unravel_index(np.argmax(bad), bad.shape))
    value = float(np.broadcast_to(values, bad.shape)[place])
    where = f" at index {place[0] if len(place) == 1 else place}" if place else ""
    shown = f"{value:.15g}"
    raise InputError(f"{name} is {value if value % 1 and float(shown).is_integer() else shown}{where}; {cure}")


def common_shape(**shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape that the named shapes broadcast to."""
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
        cure = "give one value, or one for each row"
        if any(len(shape) > 1 for shape in shapes.values()):
            cure = (
                "a flat list runs along the last axis, so give one for the first axis as a column, such as [[1], [2]]"
            )
        raise InputError(f"the shapes do not match: {listed}; {cure}") from None


def checked_level(level: float) -> float:
    """Return the probability that an interval is to hold."""
    value = numbers(level, "level")
    if value.ndim or not 0 < value < 1:
        raise InputError(f"level is {level}; give one number between 0 and 1, such as 0.95")
    return float(value)


def checked_size(size: int, name: str, least: int = 0) -> int:
    """Return a number of draws or repeats."""
    if not isinstance(size, int | np.integer) or size < least:
        raise InputError(f"{name} is {size!r}; give a whole number from {least} up")
    return int(size)


def generator(rng: Seed) -> np.random.Generator:
    """Return the generator that `rng` stands for."""
    try:
        return np.random.default_rng(rng)
    except TypeError, ValueError:
        raise InputError(f"rng is {rng!r}; give a whole number from 0 up, or a NumPy Generator") from None


def result(values: ArrayLike, shape: tuple[int, ...]) -> Values:
    """Return `values` at full `shape`, or as a float where that is empty."""
    array = np.asarray(values, dtype=np.float64)
    if not shape:
        return array.item()
    return array if array.shape == shape and array.flags.writeable else np.broadcast_to(array, shape).copy()
