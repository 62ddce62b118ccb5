"""A user's function of a distribution's values, called in the shape that the user expects."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.arguments import numbers
from foretell.errors import InputError

_BLOCK = 1 << 22


def _or_nan(f: Callable[[float], float], x: float) -> float:
    """Where `math` raises an error, as for log(0) or exp(1000), f has no value."""
    try:
        return f(x)
    except ArithmeticError, ValueError:
        return np.nan


class RowFunction:
    """Wraps `f`, which may hold one value per row (`lambda z: z - stock`), so that any rows can be evaluated.

    `typical` holds a harmless value for each row, to stand in for the rows that are not wanted.
    """

    def __init__(self, f: Callable[[Any], Any], typical: Floats) -> None:
        if not callable(f):
            raise InputError(f"f must be a function such as np.exp, not a value of type {type(f).__name__}")
        self._typical = typical
        probe = np.full((2, 1), np.nanmax(typical, initial=-np.inf))
        try:
            shape = np.shape(f(probe))
        except TypeError, ValueError:
            shape = ()
        if not shape:  # Written for one number at a time, with `max`, `if` or `math`.
            f, shape = np.vectorize(partial(_or_nan, f), otypes=[float]), probe.shape
        if shape not in {(2, 1), (2, typical.size)}:
            raise InputError(f"f turned values of shape (2, 1) into {shape}; it must give one number for each value")
        self._f, self._varies = f, shape[1:] > (1,)

    def __call__(self, x: Floats, rows: Ints) -> Floats:
        """Return f(x), where the last axis of `x` belongs to `rows`."""
        shape = np.broadcast_shapes(x.shape, rows.shape)
        points = np.array(np.broadcast_to(x, shape)).reshape(-1, shape[-1] or 1)
        return (self._by_row(points, rows) if self._varies else self._evaluate(points)).reshape(shape)

    def _evaluate(self, points: Floats) -> Floats:
        return np.broadcast_to(numbers(self._f(points), "what f returns"), points.shape)

    def _by_row(self, points: Floats, rows: Ints) -> Floats:
        """Lay the points out in full-width layers, each row's first column in the first layer, and so on."""
        order = np.argsort(rows, kind="stable")
        layer = np.empty_like(order)
        layer[order] = np.arange(rows.size) - np.searchsorted(rows[order], rows[order])
        found, depth = np.empty(points.shape), max(_BLOCK // (len(points) * self._typical.size), 1)
        for start in range(0, layer.max(initial=-1) + 1, depth):
            part = np.flatnonzero((layer >= start) & (layer < start + depth))
            full = np.tile(self._typical, (len(points), int(layer[part].max()) - start + 1, 1))
            place = (slice(None), layer[part] - start, rows[part])
            full[place] = points[:, part]
            found[:, part] = self._evaluate(full.reshape(-1, self._typical.size)).reshape(full.shape)[place]
        return found
