"""Hand a fitted model to ArviZ."""

from typing import TYPE_CHECKING, Any

import numpy as np
from arviz_base import from_dict

from foretell.distributions.arguments import Seed, checked_size

if TYPE_CHECKING:
    from foretell.models.model import Model


def convert(model: Model, *, draws: int = 1_000, chains: int = 4, rng: Seed = 0) -> Any:
    """Return a DataTree with the groups `posterior`, `log_likelihood` and `observed_data`.

    The draws are independent, and are cut into chains only because ArviZ expects some. Its R-hat and effective
    sizes therefore say nothing about the fit: see `model.diagnostics`.

    >>> import foretell as ft
    >>> tree = convert(ft.fit("dist ~ speed", "examples/cars.csv", family="gaussian"))
    >>> tree["log_likelihood"]["dist"].shape
    (4, 1000, 50)
    """
    shape = checked_size(chains, "chains", 1), checked_size(draws, "draws", 1)
    parameters, log_likelihood, observed = model.log_likelihood(chains * draws, rng)
    outcome = _variable(model.outcome)
    groups: dict[str, dict[str, Any]] = {
        "posterior": {_variable(name): np.reshape(values, shape) for name, values in parameters.items()},
        "log_likelihood": {outcome: log_likelihood.reshape(*shape, -1)},
        "observed_data": {outcome: observed},
    }
    return from_dict(
        groups, sample_dims=["chain", "draw"], dims={outcome: ["row"]}, attrs={"/": {"formula": model.formula}}
    )


def _variable(name: str) -> str:
    """A DataTree reads "/" as a path, and keeps three names for the dimensions."""
    return f"{name}_" if name in ("chain", "draw", "row") else name.replace("/", "∕")
