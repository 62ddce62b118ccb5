"""A distribution of new observations, which also knows the posterior behind it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foretell.arrays import Floats, Ints
from foretell.distributions.arguments import Values, result
from foretell.distributions.base import Distribution, quiet
from foretell.distributions.closed import ClosedForm
from foretell.errors import InputError

# The covariance matrix of this many rows takes 3.2 GB.
_MOST_COV_ROWS = 20_000


class VarianceParts(NamedTuple):
    """The two parts of a predictive variance: Var E[Z | θ] and E Var[Z | θ]."""

    parameter: Values
    noise: Values


class Predictive(Distribution):
    """The law of new observations. Rows from one model share its parameters, so they are dependent.

    >>> import foretell as ft
    >>> days = ft.GammaPoisson(29, 14).predict(repeats=7)
    >>> round(days.total().var(), 2), round(float(days.var().sum()), 2)
    (21.75, 15.54)
    """

    # Whether the rows would be independent if θ were known.
    _noise_is_independent = True

    @quiet
    def variance_parts(self) -> VarianceParts:
        """Return the variance that comes from not knowing θ, and what would remain if it were known."""
        return VarianceParts(*self._pair(self._variance_parts()))

    @quiet
    def plug_in(self, at: Any = None) -> Distribution:
        """Return the law with θ fixed at its posterior mean, or `at` a known value."""
        from foretell.distributions.independent import Independent

        law = self._plug_in(at)
        if isinstance(law, ClosedForm) and law.shape and self._noise_is_independent:
            law = Independent(law, self)
        return law.labelled(self._frames, self.key)

    @quiet
    def total(self, by: str | ArrayLike | None = None) -> Predictive:
        """Return the law of the sum over rows, or of one sum per sorted label of `by`: a column's name or an array."""
        rows = self.shape[0] if self.shape else 1
        if not rows:
            raise InputError("there are no rows to add up; predict at least one")
        if by is None:
            if not self.shape:
                return self
            codes = self._each_once(np.zeros(rows, dtype=np.intp))
            return (
                self._total(codes, 1)
                ._only_row()
                ._with(_frames=self._frames, key=None, _origin=None, _summed=(self, codes))
            )
        name, labels = (by, self._column(by)) if isinstance(by, str) else (getattr(by, "name", None) or "group", by)
        levels, codes = _sorted_labels(labels, rows, f"column {by!r}" if isinstance(by, str) else "by")
        sums = self._total(self._each_once(codes), len(levels))
        return sums._with(_frames=self._frames, key=(str(name), levels), _origin=None, _summed=(self, codes))

    @quiet
    def cov(self) -> Values:
        """Return the matrix of covariances between rows."""
        if not self.shape:
            return self.var()
        if len(self) > _MOST_COV_ROWS:
            raise InputError(f"cov() takes at most {_MOST_COV_ROWS:,} rows, not {len(self):,}; pick some with [index]")
        law, copies = self._distinct()
        return result(law._cov()[copies][:, copies], self.shape * 2)

    def plot(self, ax: Any = None) -> Any:
        """Draw one row's law with its interval and the plug-in beside it, or a forest of many. Returns the Axes."""
        from foretell.plots.laws import plot_distribution

        return plot_distribution(self, ax=ax, plug_in=self.plug_in() if self.shape in {(), (1,)} else None)

    def _each_once(self, codes: Ints) -> Ints:
        if self._origin is not None:
            require_distinct(self._origin[1] * len(codes) + codes)
        return codes

    def _variance_parts(self) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def _plug_in(self, at: Any) -> Distribution:
        raise NotImplementedError

    def _cov(self) -> Floats:
        raise NotImplementedError

    def _total(self, codes: Ints, count: int) -> Predictive:
        """Return one row for each of the `count` codes: the sum of the rows that carry it."""
        raise NotImplementedError

    def _column(self, name: str) -> NDArray[Any]:
        """Return the labels that the column `name` gives the rows."""
        if self.key is None or self.key[0] != name:
            raise InputError(f"these rows have no column {name!r}; pass an array with one label for each row")
        return self.key[1]

    def _only_row(self) -> Predictive:
        from foretell.distributions.views import OnlyPredictiveRow

        return OnlyPredictiveRow(self)


def require_distinct(picked: Ints) -> None:
    """Refuse to add a row to itself, where a repeat is the same value and not a new observation."""
    if np.unique(picked).size < picked.size:
        raise InputError(
            "a row was picked more than once; pick each at most once before taking a total, "
            "and for further observations predict more rows"
        )


def _sorted_labels(given: ArrayLike, rows: int, name: str) -> tuple[NDArray[Any], Ints]:
    labels = np.asarray(given)
    if labels.shape != (rows,):
        raise InputError(f"by has shape {labels.shape}; give one label for each of the {rows:,} rows")
    # Among text in a list, NumPy would spell NaN as a word.
    cells = np.asarray(given, dtype=object) if isinstance(given, list | tuple) else labels
    try:
        blank = (cells != cells) | (np.equal(cells, np.array(None)) if cells.dtype == object else False)
        if blank.any():
            raise InputError(f"{name} has missing labels, the first at index {blank.argmax()}; give every row a label")
        return np.unique(labels, return_inverse=True)
    except TypeError:
        raise InputError(f"{name} has missing labels, or mixes text with numbers; give every row a label") from None
