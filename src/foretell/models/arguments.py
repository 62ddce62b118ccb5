"""Checks on the arguments of `fit` that need no rows."""

from collections.abc import Sequence
from difflib import get_close_matches

from foretell.distributions.regression.links import LOG
from foretell.errors import InputError
from foretell.inference.setup import Setup
from foretell.priors import stated

# What other tools call the same thing.
_OTHER_NAMES = {
    "normal": "gaussian",
    "logistic": "bernoulli",
    "t": "student_t",
    "nb": "negative_binomial",
    "mcmc": "nuts",
}


def one_of(argument: str, value: object, choices: Sequence[str]) -> str:
    """The choice that `value` names, in any letter case and with spaces or hyphens for underscores."""
    name = value.strip().lower().replace("-", "_").replace(" ", "_") if isinstance(value, str) else ""
    if name not in choices:
        near = get_close_matches(_OTHER_NAMES.get(name, name), choices, n=1)
        hint = f"did you mean {near[0]!r}? The choices are" if near else "choose one of"
        raise InputError(f"{argument} is {value!r:.80}; {hint} {', '.join(choices)}")
    return name


def check_setup(setup: Setup) -> Setup:
    """Refuse a family that does not go with the formula's columns, or priors that do not go with the model."""
    design, family = setup.design, setup.family
    if family.takes_trials and design.trials is None:
        raise InputError(f"family {family.name!r} needs trials: name that column, or use 'bernoulli' for yes or no")
    if design.trials is not None and not family.takes_trials:
        raise InputError(
            f"trials goes with family 'binomial', not {family.name!r}; for a count's time or size use exposure"
        )
    if design.exposure is not None and family.link is not LOG:
        raise InputError(f"exposure scales a count or an amount, which family {family.name!r} is not; try 'poisson'")
    if not design.names and not design.factors and not family.own():
        raise InputError(f"the formula {design.text!r} leaves nothing to estimate; add an intercept or a column")
    stated.check(setup.stated, setup.prior_names())
    return setup
