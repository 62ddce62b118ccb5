"""Turn what a caller passed into checked arrays, and results back into plain numbers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Bools, Floats
from foretell.errors import InputError

# A float where every input was a scalar, else an array of floats.
type Values = Any
type Seed = int | np.random.Generator | np.random.SeedSequence | None


def numbers(values: ArrayLike, name: str) -> Floats:
    """Return `values` as an array of floats."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"found values of type {array.dtype}")
        # A table's column knows how to turn its own missing values into NaN.
        return np.asarray(values if array.dtype == object else array, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a number or an array of numbers ({str(error)[:120]})") from None


def refuse(bad: Bools | np.bool_, values: Floats, name: str, cure: str) -> None:
    """Raise an error that names the first of `values` that is `bad`, and its place."""
    if not bad.any():
        return
    place = tuple(int(i) for i in np.unravel_index(np.argmax(bad), bad.shape))
    value = np.broadcast_to(values, bad.shape)[place]
    where = f" at index {place[0] if len(place) == 1 else place}" if place else ""
    raise InputError(f"{name} is {value:.15g}{where}; {cure}")


def common_shape(**shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape that the named shapes broadcast to."""
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
        raise InputError(f"the shapes do not match: {listed}; give one value, or one for each row") from None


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
