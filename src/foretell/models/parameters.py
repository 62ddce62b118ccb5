"""A fit's parameters and priors, by name and as tables."""

from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

import numpy as np

from foretell.arrays import Floats
from foretell.distributions.base import Distribution, quiet
from foretell.errors import InputError
from foretell.formula.block import Block
from foretell.inference.predictions.quantities import Quantity
from foretell.inference.predictions.targets import effect_rows
from foretell.inference.solutions.base import Solution
from foretell.inference.solutions.fitted import Fitted
from foretell.priors.stated import coefficient_names, find

if TYPE_CHECKING:
    from foretell.models.model import Model

_SHOWN_ROWS = 30


def shown_names(solution: Solution) -> list[tuple[str, ...]]:
    """The names in each set of parameters. A coefficient that is named like a hyperparameter is `coef[name]`."""
    sets = [names for names, _ in solution.parameters()]
    taken = {name for names in sets[1:] for name in names}
    return [tuple(f"coef[{name}]" if name in taken else name for name in names) for names in sets[:1]] + sets[1:]


def parameter(solution: Solution, name: str | None) -> Distribution:
    """One parameter's law: a single one, or with `by` a row for each group."""
    sets, design = shown_names(solution), solution.setup.design
    known = [each for names in sets for each in names]
    if name is None and len(known) == 1:
        name = known[0]
    if isinstance(name, str) and name not in known and name.startswith("coef[") and name[5:-1] in design.names:
        name = name[5:-1]
    for names, (_, law) in zip(sets, solution.parameters(), strict=True):
        if name in names:
            rows = law[names.index(name) :: len(names)]
            return rows[0] if design.by is None else rows.labelled(key=(design.by, design.by_levels))  # type: ignore[arg-type]
    near = get_close_matches(str(name), known, n=3, cutoff=0.5) or known[:10]
    fault = "name a parameter" if name is None else f"the model has no parameter {name!r}"
    raise InputError(f"{fault}; try {', '.join(near)}, or see summary()")


def statistics(laws: list[Distribution], level: float) -> dict[str, Floats]:
    """The mean, sd and interval of the rows of each law in turn."""
    parts = [(law.mean(), law.std(), *law.interval(level)) for law in laws]
    return {
        name: np.concatenate(values) for name, *values in zip(("mean", "sd", "lower", "upper"), *parts, strict=True)
    }


def summary(solution: Solution, level: float) -> dict[str, Any]:
    """The columns of the table of parameters, group by group."""
    design, sets, groups = solution.setup.design, shown_names(solution), solution.setup.groups
    names = np.concatenate([np.tile(np.array(names, dtype=object), groups) for names in sets])
    by = np.concatenate([np.arange(groups).repeat(len(names)) for names in sets])
    columns = {"parameter": names} | statistics([law for _, law in solution.parameters()], level)
    return _keyed(design.by, design.by_levels, by, columns)


def _keyed(name: str | None, levels: Any, by: np.ndarray, columns: dict[str, Any]) -> dict[str, Any]:
    if name is None:
        return columns
    order = np.argsort(by, kind="stable")
    return {f"{name}_" if name in columns else name: levels[by[order]]} | {
        key: value[order] for key, value in columns.items()
    }


def group_effects(solution: Solution, level: float) -> dict[str, Any]:
    """The columns of the table of effects."""
    setup, design = solution.setup, solution.setup.design
    if not design.factors:
        raise InputError("the model has no grouping term, so no group effects; add one such as (1 | hospital)")
    laws: list[Distribution] = []
    labels = []
    for number, factor in enumerate(design.factors):
        by, levels = np.divmod(np.arange(setup.groups * len(factor.levels)), len(factor.levels))
        laws.append(Quantity(solution, effect_rows(setup, number, levels, by)))
        width, names = len(factor.columns), factor.levels if len(design.factors) == 1 else factor.levels.astype(str)
        effects = np.tile(np.array(factor.columns, dtype=object), len(levels))
        labels.append(
            (np.full(len(effects), factor.name, dtype=object), names[levels].repeat(width), effects, by.repeat(width))
        )
    factors, groups, effects, by = map(np.concatenate, zip(*labels, strict=True))
    columns = {"factor": factors, "group": groups, "effect": effects} | statistics(laws, level)
    return _keyed(design.by, design.by_levels, by, columns)


@quiet
def draws(
    solution: Solution, size: int, rng: np.random.Generator, block: Block | None = None
) -> tuple[dict[str, Floats], Floats]:
    """Draws by name, `(size,)` or with `by` `(size, groups)`; and the matching draws of a block's η."""
    found, named = solution.draws(size, rng, block), {}
    for names, values in zip(shown_names(solution), found, strict=False):
        for at, name in enumerate(names):
            named[name] = values[:, at :: len(names)] if solution.setup.design.by else values[:, at]
    return named, found[-1]


@quiet
def log_likelihood(
    solution: Solution, block: Block, size: int, rng: np.random.Generator
) -> tuple[dict[str, Floats], Floats, Floats]:
    """Draws by name, the log likelihood of each row under each draw, and the outcomes. A weight repeats its row."""
    if block.weights is not None:
        block = block.take(np.arange(len(block)).repeat(np.round(block.weights).astype(np.intp)))
    named, eta = draws(solution, size, rng, block)
    family, y = solution.setup.family, block.outcomes
    likelihood = family.given(
        {name: named[name].reshape(size, -1)[:, block.groups] for name in family.own()}, block.trials
    )
    return named, likelihood.kernel(y, eta) + likelihood.constant(y), y


def sensitivity_columns(changes: dict[str, float]) -> dict[str, Any]:
    """The columns of the table of each prior's effect."""
    return {"prior": np.array(list(changes), dtype=object), "change": np.array(list(changes.values()))}


def priors_as_text(fitted: Fitted) -> dict[str, str]:
    """The stated priors, then the defaults. With `by`, a default that differs between groups shows their median."""
    setup, priors = fitted.setup, fitted.priors
    texts = dict(setup.stated)
    if priors.coefficients.owners:
        coordinates, (centre, root) = setup.coordinates, priors.coefficients.normal_form()
        means = np.median(centre @ coordinates.to_raw.T + coordinates.raw_origin, axis=0)
        sds = np.median(np.linalg.norm(coordinates.to_raw @ root, axis=2), axis=0)
        for name, mean, sd in zip(setup.design.names, means, sds, strict=True):
            if find(setup.stated, coefficient_names(name)) is None:
                texts[coefficient_names(name)[0]] = f"normal({mean * (abs(mean) > 1e-9 * sd) + 0.0:.4g}, {sd:.4g})"
    for law in priors.hyper.values():
        texts.setdefault(law.owner, f"{law.law}({', '.join(f'{np.median(value):.4g}' for value in law.parameters)})")
    return texts


def described(model: Model) -> str:
    """A model in a few lines: what it is, how it was computed, and its first parameters."""
    diagnostics, solution = model.diagnostics, model._fitted
    event = "" if model.event is None else f", for {model.outcome} = {model.event}"
    groups = f" in {solution.setup.groups:,} groups of {model.by}" if model.by else ""
    lines = [
        model.formula,
        f"{model.family}{event}; {model.rows:,} rows{groups}; {diagnostics.method}, {diagnostics.verdict}",
    ]
    if model.family_reason:
        lines.append(model.family_reason)
    if solution.setup.groups * len(solution.names) > _SHOWN_ROWS:
        return "\n".join([*lines, f"{solution.setup.groups * len(solution.names):,} parameters; see summary()"])
    columns = summary(solution, 0.95)
    cells = [
        [name, *(f"{cell:.4g}" if values.dtype.kind == "f" else str(cell) for cell in values)]
        for name, values in columns.items()
    ]
    widths = [max(map(len, column)) for column in cells]
    for row in zip(*cells, strict=True):
        align = [str.ljust] * (len(row) - 4) + [str.rjust] * 4
        lines.append("  ".join(pad(cell, width) for pad, cell, width in zip(align, row, widths, strict=True)))
    return "\n".join(lines)
