"""Linear regression with known noise and a normal prior on the coefficients."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Bools, Floats, Ints
from foretell.conjugate.linear_rows import LinearCombinations, LinearRows
from foretell.conjugate.model import ConjugateModel, Theta
from foretell.conjugate.rules import FINITE, POSITIVE, POSITIVE_OR_INFINITE, warn_of_missing
from foretell.distributions.base import Distribution
from foretell.distributions.normal import Normal
from foretell.distributions.predictive import Predictive
from foretell.distributions.special import LOG_ROOT_TAU
from foretell.errors import InputError
from foretell.threads import parallel_map, slices

if TYPE_CHECKING:
    from foretell.scores.validation import Validation

_MOST_COLUMNS = 5000
_BLOCK = 4096
# A row with less than this of its own value left unexplained by itself is refitted, not divided out.
_LEAST_ROOM = 1e-5


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(ConjugateModel):
    """y = Xβ + noise, with β ~ N(0, prior_sd² I) and no intercept added. `prior_sd=inf` is least squares.

    `triangle` sums up the rows seen so far: it is the R of a QR decomposition of [X y].

    >>> model = LinearModel(prior_sd=np.inf, noise_sd=1).update([[1, 0], [1, 1], [1, 2]], [1, 3, 5])
    >>> model.coef.round(6), round(model.predict([1, 3]).mean(), 6)
    (array([1., 2.]), 7.0)
    """

    prior_sd: float
    noise_sd: float
    triangle: Floats | None = field(default=None, kw_only=True)

    _rules: ClassVar = {"prior_sd": POSITIVE_OR_INFINITE, "noise_sd": POSITIVE}
    _parameter_names = ("coef",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._batch:
            raise InputError("prior_sd and noise_sd are single numbers; for a prior per coefficient, use ft.fit")
        if self.triangle is not None:
            triangle = np.array(FINITE.check(self.triangle, "triangle"))
            if triangle.ndim != 2 or not 2 <= len(triangle) == triangle.shape[1] <= _MOST_COLUMNS + 1:
                raise InputError("triangle must be a square matrix; leave it out, and use update(X, y)")
            self._assign({"triangle": triangle})

    @classmethod
    def jeffreys(cls, noise_sd: float) -> Self:
        """Return Jeffreys' prior, which is flat. It is improper until the rows determine every coefficient."""
        return cls(np.inf, noise_sd)

    @property
    def ridge_penalty(self) -> float:
        """The λ for which ridge regression gives `coef`: noise_sd² / prior_sd²."""
        return (self.noise_sd / self.prior_sd) ** 2

    @cached_property
    def coef(self) -> Floats:
        """The posterior mean of β."""
        coef = self._root @ self._factor[:-1, -1] / self.noise_sd
        coef.flags.writeable = False
        return coef

    @property
    def coef_cov(self) -> Floats:
        """The posterior covariance of β."""
        return self._root @ self._root.T

    def update(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Return the posterior after the rows of `X` with outcomes `y`."""
        posterior = self._with_rows(*self._observed(X, y)[:2])
        vars(posterior)["_names"] = self._checked_names(X)
        return posterior

    def predict(self, X: ArrayLike) -> Predictive:
        """Return the law of a new outcome at each row of `X`. A flat `X` is one row, unless there is one column."""
        self._require_proper("predict")
        self._checked_names(X)
        design = np.array(FINITE.check(X, "X", missing=True))
        column = design.ndim == 1 and (self._columns == 1 or hasattr(X, "columns"))
        rows = self._checked_design(design[:, None] if column else np.atleast_2d(design))
        warn_of_missing(np.isnan(rows).any(axis=1), "predicted as NaN")
        found = LinearRows(self._sized(rows.shape[1]), rows, np.ones(len(rows)))
        return found if design.ndim == 2 or column else found._only_row()

    @property
    def _columns(self) -> int | None:
        return None if self.triangle is None else len(self.triangle) - 1

    def _checked_names(self, X: Any) -> list[Any]:
        """Return the names of the columns, if a table has given them. They are not saved."""
        known, given = vars(self).get("_names", []), list(getattr(X, "column_names", None) or getattr(X, "columns", ()))
        if any(name != other and name in known for name, other in zip(given, known, strict=False)):
            raise InputError(f"X has the columns {given}, but the model was fitted to {known}; give them in that order")
        return known or given

    def _checked_design(self, design: Floats) -> Floats:
        if design.ndim != 2 or not 1 <= design.shape[1] <= _MOST_COLUMNS:
            raise InputError(f"X has shape {design.shape}; give a table of rows, with 1 to {_MOST_COLUMNS:,} columns")
        if self._columns not in {None, design.shape[1]}:
            raise InputError(
                f"X has {design.shape[1]} columns, but the model has {self._columns}; use the same columns"
            )
        return design

    def _observed(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats, Bools]:
        """Return the complete rows, and which those were."""
        design, outcome = FINITE.check(X, "X", missing=True), FINITE.check(y, "y", missing=True)
        if design.ndim < 2:
            design = design.reshape(-1, 1) if outcome.ndim else design.reshape(1, -1)
        design, outcome = self._checked_design(design), np.atleast_1d(outcome)
        if outcome.shape != design.shape[:1]:
            raise InputError(f"y has shape {outcome.shape}; give one outcome for each of the {len(design):,} rows of X")
        present = ~(np.isnan(design).any(axis=1) | np.isnan(outcome))
        warn_of_missing(~present, "left out")
        return (design, outcome, present) if present.all() else (design[present], outcome[present], present)

    def _sized(self, columns: int) -> Self:
        """Return this model with its number of coefficients known, as the same object on every call."""
        if self.triangle is not None:
            return self
        known = vars(self).setdefault("_known_sizes", {})
        return known.setdefault(columns, self._trusted(self.prior_sd, self.noise_sd, np.zeros((columns + 1,) * 2)))

    def _with_rows(self, design: Floats, outcome: Floats) -> Self:
        def reduced(part: slice) -> Floats:
            return np.linalg.qr(np.column_stack([design[part], outcome[part]]), mode="r")

        blocks = parallel_map(reduced, slices(len(design), max(_BLOCK, 8 * design.shape[1])))
        earlier = np.asarray(self._sized(design.shape[1]).triangle)
        return self._trusted(self.prior_sd, self.noise_sd, np.linalg.qr(np.vstack([earlier, *blocks]), mode="r"))

    @cached_property
    def _factor(self) -> Floats:
        """The triangle with the prior added, as one made-up row for each coefficient."""
        if self.triangle is None:
            raise InputError("the model has seen no rows, so it has no coefficients yet; call update(X, y) first")
        prior = np.sqrt(self.ridge_penalty) * np.eye(len(self.triangle))[:-1]
        return np.linalg.qr(np.vstack([self.triangle, prior]), mode="r")

    @cached_property
    def _root(self) -> Floats:
        """A matrix L with L Lᵀ = coef_cov."""
        self._require_proper("give its coefficients")
        return self.noise_sd * np.linalg.inv(self._factor[:-1, :-1])

    def _improper(self) -> bool:
        if self.prior_sd < np.inf or self.triangle is None:
            return self.prior_sd == np.inf
        factor = self._factor[:-1, :-1]
        return bool((np.abs(np.diag(factor)) <= 1e-13 * np.linalg.norm(factor, axis=0)).any())

    def _pick(self, index: Ints) -> Self:
        return self

    def _draw(self, size: int, rng: np.random.Generator) -> Theta:
        return (self.coef + rng.standard_normal((size, self.coef.size)) @ self._root.T,)

    def _parameter(self, part: int) -> Distribution:
        return LinearCombinations(self, np.eye(self.coef.size), np.zeros(self.coef.size))

    def _notes(self) -> dict[str, Any]:
        known = self.triangle is not None and not self._improper()
        return {"ridge penalty": self.ridge_penalty} | ({"coef": self.coef} if known else {})

    def _loo(self, X: ArrayLike, y: ArrayLike) -> Validation:
        from foretell.scores.validation import Validation

        design, outcome, present = self._observed(X, y)
        if not outcome.size:
            raise InputError("there are no rows to leave out; pass at least one")
        columns = np.full((3, present.size), np.nan)
        columns[:, present] = outcome, *self._left_out(design, outcome)
        law = Normal(columns[1], columns[2])
        return Validation(columns[0], law.logpdf(columns[0]), lambda: law)

    def _left_out(self, design: Floats, outcome: Floats) -> tuple[Floats, Floats]:
        """Return the mean and sd of each row's prediction from the others, by way of its leverage."""
        full = self._with_rows(design, outcome)
        room = 1 - np.square(design @ full._root / self.noise_sd).sum(axis=1)
        mean, sd = outcome - (outcome - design @ full.coef) / room, self.noise_sd / np.sqrt(room)
        if (lonely := room < _LEAST_ROOM).any():
            rest = self._with_rows(design[~lonely], outcome[~lonely])
            mean[lonely], sd[lonely] = rest._refitted(design[lonely], outcome[lonely])
        return mean, sd

    def _refitted(self, design: Floats, outcome: Floats) -> Floats:
        """Predict each row from this model and the other rows. Halving shares the updates between them."""
        if len(design) == 1:
            self._require_proper("predict a row that alone determines a coefficient")
            law = LinearRows(self, design, np.ones(1))
            return np.array([law.mean(), law.std()])
        first, second = slices(len(design), (len(design) + 1) // 2)
        orders = ((first, second), (second, first))
        return np.hstack([self._with_rows(design[b], outcome[b])._refitted(design[a], outcome[a]) for a, b in orders])

    def _log_evidence(self, X: ArrayLike, y: ArrayLike) -> Floats:
        design, outcome, _ = self._observed(X, y)
        before = np.abs(np.diag(self._sized(design.shape[1])._factor))
        after = np.abs(np.diag(self._with_rows(design, outcome)._factor))
        # The last diagonal entry is the root of the penalised residual sum of squares.
        misfit = (after[-1] ** 2 - before[-1] ** 2) / (2 * self.noise_sd**2)
        return np.log(before[:-1] / after[:-1]).sum() - misfit - outcome.size * (np.log(self.noise_sd) + LOG_ROOT_TAU)
