"""Any other model: a function from parameters and rows to a SciPy distribution."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.checks import folds
from foretell.checks.custom_holdout import CustomHoldout
from foretell.checks.prior_checks import changes_in_cdf
from foretell.distributions.arguments import Seed, checked_size, generator, numbers, refuse
from foretell.distributions.base import Distribution, quiet
from foretell.errors import InputError
from foretell.inference.custom import posterior
from foretell.inference.custom.law import Function, UserLaw
from foretell.inference.custom.posterior import Draws, Target
from foretell.inference.custom.predictions import CustomRows, DrawnValues, resample
from foretell.inference.diagnostics import Diagnostics
from foretell.inference.sampling import replicate_error
from foretell.models import parameters, predicting
from foretell.models.arguments import one_of
from foretell.models.notices import notify, notify_missing
from foretell.priors.stated import as_text
from foretell.priors.text import Lkj, prior, widened
from foretell.scores.validation import Validation
from foretell.tables.base import Frames
from foretell.tables.source import open_table

if TYPE_CHECKING:
    from foretell.checks.findings import Finding

_MOST_PARAMETERS = 50


@dataclass(frozen=True, eq=False, repr=False)
class CustomModel:
    """A model from `fit_custom` or `from_draws`. Its methods mean what those of `Model` do."""

    _function: Function
    _draws: Draws
    outcome: str
    frames: Frames
    _target: Target | None = None

    @property
    def diagnostics(self) -> Diagnostics:
        """How the draws were made, and how accurate they are."""
        return self._draws.diagnostics

    @property
    def priors(self) -> dict[str, str]:
        """The priors, as text."""
        return {name: str(law) for name, law in self._fitted_to.priors.items()}

    @property
    def rows(self) -> int:
        """How many rows the fit used."""
        return len(self._fitted_to.rows)

    @property
    def _fitted_to(self) -> Target:
        if self._target is None:
            raise InputError("a model from draws has no priors or training rows, which this needs; use fit_custom")
        return self._target

    @quiet
    def _predicted(self, draws: Draws, new: Any) -> CustomRows:
        source = open_table({"": [0]} if new is None else new)
        law = UserLaw(self._function, source.collect())
        discrete, columns = law.inspect(draws.theta)
        notify_missing(missing := law.missing(columns), law.table)
        rows = CustomRows(law, draws, np.arange(len(law.table)), missing, discrete).labelled(source.frames)
        return rows[0] if new is None else rows

    def predict(self, new: Any = None) -> CustomRows:
        """Return the law of new observations; without `new`, of one that needs no columns."""
        return self._predicted(self._draws, new)

    def predict_mean(self, new: Any) -> Distribution:
        """Return the law of each row's mean."""
        rows = self.predict(new)
        return DrawnValues(self._draws, quiet(rows.conditional_means)()).labelled(rows._frames)

    def prior_predictive(self, new: Any = None) -> CustomRows:
        """Return what the priors alone predict."""
        return self._predicted(quiet(posterior.prior_draws)(self._fitted_to.priors), new)

    def predict_frame(self, new: Any, level: float = 0.95, *, above: float | None = None) -> Any:
        """Return `new` with each row's predictions added."""
        return predicting.frame(replace(self, _target=None).predict, self.outcome, new, level, above)

    def parameter(self, name: str) -> Distribution:
        """Return one parameter's posterior."""
        if name not in self._draws.theta:
            raise InputError(f"the model has no parameter {name!r}; try {', '.join(self._draws.theta)}")
        return DrawnValues(self._draws, self._draws.theta[name][:, None]).labelled(self.frames)[0]

    def summary(self, level: float = 0.95) -> Any:
        """Return a table of the parameters."""
        theta = self._draws.theta
        law = DrawnValues(self._draws, np.column_stack(list(theta.values())))
        return self.frames({"parameter": np.array(list(theta), dtype=object)} | parameters.statistics([law], level))

    def draws(self, size: int, rng: Seed = None) -> dict[str, Floats]:
        """Return joint posterior draws of the parameters, by name."""
        chosen = resample(self._draws, checked_size(size, "size"), generator(rng))
        return {name: values[chosen] for name, values in self._draws.theta.items()}

    @quiet
    def log_likelihood(self, size: int, rng: Seed = None) -> tuple[dict[str, Floats], Floats, Floats]:
        """Return `draws`, each used row's log likelihood under each of them, and those rows' outcomes."""
        theta = self.draws(size, rng)
        return theta, self._fitted_to.log_likelihood(theta), self._fitted_to.y

    @cached_property
    def _holdout(self) -> CustomHoldout:
        return CustomHoldout(self._fitted_to, self._draws, quiet(self._fitted_to.law.inspect)(self._draws.theta)[0])

    def _column(self, name: str, is_time: bool) -> np.ndarray:
        return folds.column_for(self._fitted_to.law.table, self._fitted_to.rows, name, is_time)

    def loo(self, group: str | None = None) -> Validation:
        """Score each row given all the others, or given all the other groups."""
        if group is None:
            return self._holdout.each_row()
        return self._holdout.refitting(*folds.by_group(self._column(group, is_time=False)))

    def forecast_check(self, time: str) -> Validation:
        """Score the later half of the rows from the rows before them."""
        times = self._column(time, is_time=True)
        return self._holdout.refitting(folds.by_time(times, np.ones(len(times))))

    def check(self) -> list[Finding]:
        """Return what the left-out predictions show to be wrong with the model."""
        from foretell.checks.findings import Evidence, find

        law = self._fitted_to.law
        used = quiet(law.inspect)(self._draws.theta)[1]
        numeric = {name: law.table.numbers(name) for name in used if law.table.is_numeric(name)}
        return find(Evidence(self.loo(), numeric, {}, {}, law.table.place))

    @quiet
    def sensitivity(self, new: Any = None) -> Any:
        """Return, for each `prior`, the largest `change` in a predictive cdf when it is half and twice as wide."""
        target: Any = self._fitted_to

        def under(name: str, factor: float) -> Distribution:
            changed = replace(target, priors=target.priors | {name: widened(target.priors[name], factor)})
            return self._predicted(posterior.fit(changed, "importance"), new)

        names = [name for name, law in target.priors.items() if law.law != "fixed"]
        return self.frames(parameters.sensitivity_columns(changes_in_cdf(self.predict(new), under, names)))

    def __repr__(self) -> str:
        name = getattr(self._function, "__name__", "custom model")
        return f"{name} of {', '.join(self._draws.theta)}; {self.diagnostics.method}, {self.diagnostics.verdict}"


def fit_custom(
    function: Function, data: Any, *, outcome: str, priors: Mapping[str, Any], method: str = "auto"
) -> CustomModel:
    """Fit a model that `function(theta, rows)` gives as a frozen SciPy distribution.

    `theta[name]` has the shape `(draws, 1)` and `rows[column]` the shape `(rows,)`. No gradients are needed.

    >>> import scipy.stats
    >>> def waiting(theta, rows):
    ...     return scipy.stats.expon(scale=1 / theta["rate"])
    >>> model = fit_custom(waiting, {"hours": [2, 5, 1]}, outcome="hours", priors={"rate": "gamma(1, 2)"})
    >>> round(model.parameter("rate").mean(), 2)
    0.4
    """
    method = one_of("method", method, ("auto", "importance", "nuts"))
    laws = {name: prior(text) for name, text in as_text(priors).items()}
    if not 0 < len(laws) <= _MOST_PARAMETERS or any(isinstance(law, Lkj) for law in laws.values()):
        raise InputError(f"priors must give each of 1 to {_MOST_PARAMETERS} parameters a law for a single number")
    source = open_table(data)
    law = UserLaw(_checked(function), source.collect())
    y = law.table.numbers(outcome)
    with np.errstate(all="ignore"):
        discrete, columns = law.inspect({name: np.array([each.median()]) for name, each in laws.items()})
        if not len(rows := np.flatnonzero(~law.missing([*columns, outcome]))):
            raise InputError(f"no row has a value in every one of {', '.join(map(repr, [*columns, outcome]))}")
        if discrete and len(broken := rows[y[rows] != np.floor(y[rows])]):
            place = law.table.place(broken[0])
            raise InputError(f"column {outcome!r} has {y[broken[0]]:g} in {place}, but the model is of whole numbers")
        target = Target(law, laws, rows, y[rows])
        model = CustomModel(function, posterior.fit(target, method), outcome, source.frames, target)
    notify(model.diagnostics, method, len(rows), len(y) - len(rows))
    return model


def from_draws(function: Function, draws: Mapping[str, ArrayLike]) -> CustomModel:
    """Predict from another sampler's draws: a 1-D array for each name that `function` reads from `theta`.

    >>> import scipy.stats
    >>> model = from_draws(lambda theta, rows: scipy.stats.poisson(theta["rate"]), {"rate": [1.0, 2.0, 3.0] * 2000})
    >>> round(model.predict().var(), 2)
    2.67
    """
    if not hasattr(draws, "items") or not len(draws):
        raise InputError("draws must map each parameter's name to a 1-D array of its draws")
    theta = {str(name): numbers(values, f"draws[{name!r}]").copy() for name, values in draws.items()}
    size = next(iter(theta.values())).size
    for name, values in theta.items():
        if values.shape != (size,) or not size:
            raise InputError(
                f"draws[{name!r}] has the shape {values.shape}; give 1-D arrays of one length, chains joined"
            )
        refuse(~np.isfinite(values), values, f"draws[{name!r}]", "every draw must be a finite number")
    runs = min(20, size)
    points = np.column_stack(list(theta.values()))[: size - size % runs]
    error = replicate_error(points, np.full(len(points), 1 / len(points)), runs) / 2 if runs > 1 else 0.0
    diagnostics = Diagnostics(
        "draws", error, f"{size:,} draws from another sampler; the error is their Monte Carlo error"
    )
    return CustomModel(_checked(function), Draws(theta, np.full(size, 1 / size), diagnostics), "outcome", Frames())


def _checked(function: Function) -> Function:
    if not callable(function):
        raise InputError("the model must be a function of (theta, rows); for a formula use fit")
    return function
