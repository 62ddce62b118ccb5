"""What the laws with a formula share: parameters that broadcast, equality by value, and a form as text."""

from collections.abc import Callable
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats, Ints
from foretell.distributions.arguments import Values
from foretell.distributions.base import Distribution


def law_text(law: str, parameters: tuple[Values, ...]) -> str:
    """Return a law as it is written in a prior, with every digit that is needed to read it back."""
    return f"{law}({', '.join(map(number_text, parameters))})"


def number_text(value: Values) -> str:
    """Return the shortest text for a number, or an abridged list of several."""
    return repr(float(value)).removesuffix(".0") if np.ndim(value) == 0 else np.array2string(value, threshold=6)


class ClosedForm(Distribution):
    """A law with a formula. Its rows are independent, and its parameters are taken on trust."""

    law: ClassVar[str]
    shape: tuple[int, ...]
    discrete: bool = False
    _ends: ClassVar[tuple[float, float]] = (-np.inf, np.inf)

    def __init__(self, *parameters: ArrayLike) -> None:
        arrays = [np.asarray(values, dtype=np.float64) for values in parameters]
        self.shape = np.broadcast_shapes(*(values.shape for values in arrays))
        self._missing: Floats | None = None
        if any(np.isnan(values).any() for values in arrays):
            # One missing parameter blanks the whole row, so no formula needs to look for it.
            self._missing = np.where(np.isnan(np.broadcast_arrays(*arrays)).any(axis=0), np.nan, 0.0)
            arrays = [values + self._missing for values in arrays]
        self._arrays = tuple(arrays)

    @property
    def parameters(self) -> tuple[Values, ...]:
        """The parameters, in the order of the constructor."""
        return tuple(values if values.ndim else float(values) for values in self._arrays)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(map(np.array_equal, self._arrays, other._arrays, strict=True))

    def __hash__(self) -> int:
        return hash((self.law, *((values + 0.0).tobytes() for values in self._arrays)))

    def __str__(self) -> str:
        return super().__repr__() if self.shape else law_text(self.law, self.parameters)

    def __repr__(self) -> str:
        return str(self)

    def _rearranged(self, change: Callable[[Floats], Floats]) -> Self:
        """Return the same law with `change` applied to each parameter that varies, at its full shape."""
        varies = [values.ndim > 0 or not self.shape for values in self._arrays]
        full = self.shape or (1,)
        pairs = zip(self._arrays, varies, strict=True)
        return type(self)(*(change(np.broadcast_to(values, full)) if vary else values for values, vary in pairs))

    def _take(self, index: Ints) -> Self:
        return self._rearranged(lambda values: values[..., index])

    def _only_row(self) -> Self:
        return self._rearranged(lambda values: values[..., 0])

    def _support(self) -> tuple[Floats, Floats]:
        blank = np.asarray(0.0) if self._missing is None else self._missing
        return self._ends[0] + blank, self._ends[1] + blank

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        if self._missing is None:
            return self._draw((size, *self.shape), rng).astype(np.float64, copy=False)
        known = ~np.isnan(self._missing)
        draws = np.full((size, *self.shape), np.nan)
        draws[:, known] = type(self)(*(values[known] for values in self._arrays))._rvs(size, rng)
        return draws

    def _ratio(self, k: Floats) -> Floats:
        """Return P(Z = k + 1) / P(Z = k), for counts."""
        return np.exp(self._logp(k + 1) - self._logp(k))

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        """Return independent draws; no parameter is missing."""
        return self._quantile(rng.random(shape), False)
