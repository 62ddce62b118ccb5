"""Loops that run as plain Python on little work, and compiled by Numba on much.

Loading Numba takes longer than a whole small run, so a kernel is compiled only when that pays.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.threads import parallel_map, slices

# A plain Python loop of this many steps takes a tenth of the time that Numba needs to load, and larger ones follow.
_WORTH_COMPILING = 100_000
# Steps in one thread's block of elements.
_BLOCK_STEPS = 1_000_000
_compiling = threading.Lock()


class Kernel:
    """A function of arrays and numbers, in the subset of Python that Numba compiles."""

    def __init__(self, function: Callable[..., Any], helpers: tuple[Callable[..., Any], ...]) -> None:
        self.plain = function
        self._helpers, self._steps = helpers, 0.0
        self._compiled: Callable[..., Any] | None = None

    def pays(self, steps: float) -> bool:
        """Return whether the compiled form suits about this many steps of the inner loop."""
        # Many small calls add up, and then compiling pays as it does for one large call.
        self._steps += steps
        return self._compiled is not None or self._steps >= _WORTH_COMPILING

    def compiled(self) -> Callable[..., Any]:
        """Return the compiled form, which releases the GIL."""
        with _compiling:
            if self._compiled is None:
                self._compiled = _compile(self.plain, self._helpers)
        return self._compiled

    def elementwise(self, *arguments: ArrayLike, outputs: int, steps: float) -> Floats:
        """Run `function(*arguments, out)` on flat blocks of the broadcast arguments, over the cores.

        `out` has shape `(outputs, block)`. The result has shape `(outputs, *broadcast shape)`.
        """
        arrays = np.broadcast_arrays(*arguments)
        flat, size = [values.reshape(-1) for values in arrays], arrays[0].size
        function, found = self.compiled() if self.pays(steps) else self.plain, np.empty((outputs, size))

        def run(part: slice) -> None:
            out = np.empty((outputs, part.stop - part.start))
            # Fresh copies all have one type, so there is one compilation.
            function(*(np.array(values[part], dtype=np.float64) for values in flat), out)
            found[:, part] = out

        parallel_map(run, slices(size, int(size * _BLOCK_STEPS / max(steps, 1))))
        return found.reshape(outputs, *arrays[0].shape)


def kernel(*helpers: Callable[..., Any]) -> Callable[[Callable[..., Any]], Kernel]:
    """Make a Kernel of a function. `helpers` are the plain functions of its module that it calls.

    >>> @kernel()
    ... def double(x, out):
    ...     for i in range(len(x)):
    ...         out[0, i] = 2 * x[i]
    >>> double.elementwise([1, 2], outputs=1, steps=2)
    array([[2., 4.]])
    """
    return lambda function: Kernel(function, helpers)


_registered: set[Callable[..., Any]] = set()


def _compile(function: Callable[..., Any], helpers: tuple[Callable[..., Any], ...]) -> Callable[..., Any]:
    import numba
    from numba.extending import register_jitable

    for helper in set(helpers) - _registered:
        register_jitable(error_model="numpy")(helper)
        _registered.add(helper)
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # Neither the install folder nor the user's cache folder can be written.
        return numba.njit(function, nogil=True, error_model="numpy")
