"""`fit`: from a formula and a table to a fitted model."""

from collections.abc import Mapping
from typing import Any

from foretell.distributions.base import quiet
from foretell.families import FAMILIES
from foretell.formula.design import learn_design
from foretell.formula.totals import group_totals
from foretell.inference.diagnostics import METHODS
from foretell.inference.setup import Setup
from foretell.inference.solutions.solving import solve
from foretell.models.arguments import check_setup, one_of
from foretell.models.family_choice import choose_family
from foretell.models.model import Model, paths_of
from foretell.models.notices import notify
from foretell.priors.stated import as_text
from foretell.tables.source import open_table


def fit(
    formula: str,
    data: Any,
    *,
    family: str = "auto",
    trials: str | None = None,
    exposure: str | None = None,
    freq_weights: str | None = None,
    by: str | None = None,
    priors: Mapping[str, Any] | None = None,
    method: str = "auto",
) -> Model:
    """Fit a Bayesian regression.

    `data` is a pandas, Polars or Arrow table, a dict of columns, a path, or a lazy frame. `trials`, `exposure`,
    `freq_weights` and `by` name its columns. `priors` maps a parameter's name to text such as `"normal(0, 2.5)"`.

    >>> visits = {"calls": [2, 3, 6, 7, 12, 13], "week": [1, 2, 3, 4, 5, 6]}
    >>> model = fit("calls ~ week", visits, family="poisson")
    >>> model.predict({"week": [7]})[0].interval(0.9)
    (10.0, 36.0)
    """
    family, method = one_of("family", family, ("auto", *FAMILIES)), one_of("method", method, METHODS)
    stated, source = as_text(priors), open_table(data)
    roles = {"trials": trials, "exposure": exposure, "freq_weights": freq_weights, "by": by}

    @quiet
    def solved() -> tuple[Model, int]:
        # With `by`, one group-by finds the labels of `y ~ 1` and its sums together.
        is_summed = by is not None and (family == "auto" or FAMILIES[family].conjugate) and _is_constant(formula)
        design, totals = (
            group_totals(formula, source, **roles) if is_summed else (learn_design(formula, source, **roles), None)
        )
        name, reason = choose_family(design, source, family, stated, method)
        fitted, counts = solve(check_setup(Setup(design, name, stated, method)), source, totals)
        return Model(fitted, counts.used, reason, source.frames, source, (*paths_of(data),)), counts.dropped

    model, dropped = solved()
    notify(model.diagnostics, method, model.rows, dropped)
    return model


def _is_constant(formula: object) -> bool:
    return isinstance(formula, str) and formula.rpartition("~")[2].strip() == "1"
