"""The fitted model. Its methods only delegate."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foretell.arrays import Floats
from foretell.distributions.arguments import Seed, checked_size, generator
from foretell.distributions.base import Distribution, quiet
from foretell.distributions.predictive import Predictive
from foretell.errors import InputError
from foretell.formula.design import Design
from foretell.inference.diagnostics import Diagnostics
from foretell.inference.solutions.fitted import Fitted
from foretell.models import parameters, predicting
from foretell.models.notices import notify
from foretell.tables.base import Frames
from foretell.tables.source import Source, open_table, refuse_overwrite
from foretell.tables.stacking import concat_sources

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from foretell.checks.findings import Finding
    from foretell.models.checking import Checks
    from foretell.scores.validation import Validation


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A regression fitted by `fit`. It never changes: `update` returns a new one.

    `rows` counts the rows used, and `family_reason` says why `auto` chose the family.

    >>> import foretell as ft
    >>> model = ft.fit("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [1.1, 1.9, 3.2, 3.9, 5.1]}, family="gaussian")
    >>> round(model.parameter("x").mean(), 2), model.diagnostics.verdict
    (1.0, 'exact')
    """

    _fitted: Fitted
    rows: int
    family_reason: str
    frames: Frames
    _source: Source | None
    _inputs: tuple[str, ...] = ()

    @property
    def _design(self) -> Design:
        return self._fitted.setup.design

    @property
    def formula(self) -> str:
        """The formula, as it was given."""
        return self._design.text

    @property
    def outcome(self) -> str:
        """The name of what is predicted."""
        return self._design.outcome

    @property
    def event(self) -> str | None:
        """For a yes/no outcome, the value that counts as 1."""
        return self._design.event if self._fitted.setup.family.is_yes_no else None

    @property
    def predictors(self) -> tuple[str, ...]:
        """The columns on the right of the formula."""
        return self._design.predictors

    @property
    def group_names(self) -> tuple[str, ...]:
        """The grouping factors."""
        return tuple(factor.name for factor in self._design.factors)

    @property
    def by(self) -> str | None:
        """The column whose groups are fitted each on their own."""
        return self._design.by

    @property
    def trials(self) -> str | None:
        """The column of trials."""
        return self._design.trials

    @property
    def exposure(self) -> str | None:
        """The column of exposure."""
        return self._design.exposure

    @property
    def family(self) -> str:
        """The family's name."""
        return self._fitted.setup.family_name

    @property
    def family_description(self) -> str:
        """The family in plain words."""
        return self._fitted.setup.family.description

    @property
    def priors(self) -> dict[str, str]:
        """The priors in force, defaults included. A coefficient's default is shown on the raw scale."""
        return parameters.priors_as_text(self._fitted)

    @property
    @quiet
    def diagnostics(self) -> Diagnostics:
        """The `method` used, its `verdict`, and an estimate of the largest `error` in a predictive cdf."""
        return self._fitted.diagnostics

    @property
    def training(self) -> Source:
        """The training rows."""
        if self._source is None:
            raise InputError("this model was saved without its rows, which this needs; save it with keep_rows=True")
        return self._source

    def predict(self, new: Any = None, effects: str = "fitted") -> Predictive:
        """Return the law of new observations, one for each row of `new`.

        A group not seen before gets its own effect from the population. `effects="new"` treats every group so, and
        `"zero"` sets the effects to zero. A formula that needs no columns predicts one next observation without `new`.
        """
        return predicting.predicted(self._fitted.predictive, self._fitted.setup, new, effects, self.frames)

    def predict_mean(self, new: Any = None, effects: str = "fitted") -> Distribution:
        """Return the law of each row's mean: the uncertainty of the average, without the noise."""
        return predicting.predicted(self._fitted.means, self._fitted.setup, new, effects, self.frames)

    def prior_predictive(self, new: Any = None, effects: str = "fitted") -> Predictive:
        """Return what the priors alone predict."""
        return predicting.predicted(
            self._fitted.before_data().predictive, self._fitted.setup, new, effects, self.frames
        )

    def predict_frame(
        self, new: Any, level: float = 0.95, *, above: float | None = None, effects: str = "fitted"
    ) -> Any:
        """Return `new` with each row's mean, sd, lower, median and upper added, and its chance of being `above`."""
        return predicting.frame(
            partial(replace(self, _source=None).predict, effects=effects), self.outcome, new, level, above
        )

    def summary(self, level: float = 0.95) -> Any:
        """Return a table of the parameters, with the columns `parameter, mean, sd, lower, upper`."""
        return self.frames(parameters.summary(self._fitted, level))

    def group_effects(self, level: float = 0.95) -> Any:
        """Return a table of each group's effects, with the columns `factor, group, effect, mean, sd, lower, upper`."""
        return self.frames(parameters.group_effects(self._fitted, level))

    def parameter(self, name: str | None = None) -> Distribution:
        """Return one parameter's posterior; with `by`, one row for each group."""
        return parameters.parameter(self._fitted, name).labelled(self.frames)

    def draws(self, size: int, rng: Seed = None) -> dict[str, Floats]:
        """Return joint posterior draws of the parameters, by name."""
        return parameters.draws(self._fitted, checked_size(size, "size"), generator(rng))[0]

    def log_likelihood(self, size: int, rng: Seed = None) -> tuple[dict[str, Floats], Floats, Floats]:
        """Return `draws`, each used row's log likelihood under each of them, and those rows' outcomes."""
        return parameters.log_likelihood(
            self._fitted, self._checks.holdout.block, checked_size(size, "size"), generator(rng)
        )

    @cached_property
    def _checks(self) -> Checks:
        from foretell.models.checking import Checks

        return Checks(self._fitted, self.training)

    def loo(self, group: str | None = None) -> Validation:
        """Score each row given all the others, or given all the other groups of the column `group`."""
        return self._checks.each_row if group is None else self._checks.each_group(group)

    def forecast_check(self, time: str) -> Validation:
        """Score the later half of the rows, stretch by stretch, from the rows before them in the column `time`."""
        return self._checks.from_the_past(time)

    def check(self) -> list[Finding]:
        """Return what is wrong with the model, each with its evidence and advice. It is empty for a sound model."""
        return self._checks.findings()

    def sensitivity(self, new: Any = None) -> Any:
        """Return, for each `prior`, the largest `change` in a predictive cdf when it is half and twice as wide."""
        from foretell.checks.prior_checks import sensitivity

        targets, owners = predicting.targets(self._fitted.setup, new, "fitted")[0], self._fitted.priors.owners
        if self._fitted.needs_old_rows:
            _ = self.training  # any prior may call for a refit, so a model without its rows is always refused
        changes = sensitivity(
            self._fitted, lambda: self._checks.holdout.block, targets, owners, bool(self._design.factors)
        )
        return self.frames(parameters.sensitivity_columns(changes))

    def plot(self, column: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw predictive bands along a predictor, over the data. The other predictors stay at typical values."""
        from foretell.models.pictures import bands

        return bands(self._fitted, self.training, column, ax)

    def plot_prior(self, name: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw a parameter's prior against its posterior."""
        from foretell.models.pictures import prior_against_posterior

        return prior_against_posterior(self._fitted, name, ax)

    def update(self, data: Any, previous: Any = None) -> Model:
        """Return the model fitted to the old rows and those of `data`, under the same priors and bases.

        `previous` supplies the old rows, where the model needs them and was saved without.
        """
        from foretell.models.updating import earlier_rows

        source, earlier = open_table(data), earlier_rows(self._fitted, self.rows, self._source, previous)
        fitted, counts = quiet(self._fitted.updated)(source, earlier)
        kept = None if earlier is None else concat_sources([earlier, source])
        inputs = (*self._inputs, *paths_of(data, previous))
        model = Model(fitted, self.rows + counts.used, self.family_reason, self.frames, kept, inputs)
        notify(model.diagnostics, fitted.setup.method, counts.used, counts.dropped)
        return model

    def save(self, path: str | PathLike[str], keep_rows: bool = False) -> None:
        """Write the model to a file that `load` reads. The training rows go in only with `keep_rows`."""
        from foretell.models.loading import save

        refuse_overwrite(path, self._inputs)
        save(self, path, keep_rows)

    def __getstate__(self) -> dict[str, Any]:
        # Checks are only a cache, and need not travel to another process.
        return {name: value for name, value in vars(self).items() if name != "_checks"}

    def __repr__(self) -> str:
        return parameters.described(self)


def paths_of(*data: Any) -> list[str]:
    """The files among some inputs."""
    return [str(Path(each).expanduser().absolute()) for each in data if isinstance(each, str | PathLike)]
