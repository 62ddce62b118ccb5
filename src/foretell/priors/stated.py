"""The priors that a user states, matched to a model's parameters by name."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from foretell.errors import InputError
from foretell.priors.text import prior

_RESERVED = frozenset({"coef", "sigma", "df", "shape", "sd", "cor", "probability", "rate"})
_POSITIVE = ("half_normal", "exponential", "gamma", "lognormal", "normal", "student_t", "uniform", "beta", "fixed")
_LAWS = {
    "coef": ("normal", "student_t", "fixed"),
    "cor": ("lkj", "fixed"),
    "probability": ("beta",),
    "rate": ("gamma",),
}

# For one parameter, the names under which its prior may be stated, the most particular first.
type Names = tuple[str, ...]


def as_text(priors: Mapping[str, Any] | None) -> dict[str, str]:
    """Check that each prior can be read, and return them as text."""
    if priors is None:
        return {}
    if not isinstance(priors, Mapping) or not all(isinstance(name, str) for name in priors):
        raise InputError('priors must map names to laws, such as {"coef": "normal(0, 2.5)"}')
    texts = {}
    for name, stated in priors.items():
        try:
            law = prior(stated)
        except InputError as error:
            raise InputError(f"the prior for {name!r}: {error}") from None
        if getattr(law, "shape", ()):
            raise InputError(f"the prior for {name!r} has several rows; give one law")
        texts[name.strip()] = str(law)
    return texts


def coefficient_names(name: str) -> Names:
    """The names for a coefficient's prior."""
    is_taken = name.partition("[")[0] in _RESERVED
    return (f"coef[{name}]", "coef") if is_taken else (name, f"coef[{name}]", "coef")


def find(stated: Mapping[str, str], names: Names) -> tuple[str, Any] | None:
    """The stated prior that applies, with the name it was given."""
    return next(((name, prior(stated[name])) for name in names if name in stated), None)


def check(stated: Mapping[str, str], parameters: Sequence[Names]) -> None:
    """Refuse a prior that names no parameter, or whose law does not suit the one it names."""
    kinds = {name: names[-1] for names in parameters for name in names}
    for name, text in stated.items():
        if name not in kinds:
            choices = get_close_matches(name, kinds, n=3) or list(dict.fromkeys(kinds.values()))
            raise InputError(f"priors names {name!r}, which this model does not have; try {', '.join(choices)}")
        _check_law(name, kinds[name], prior(text))
    for names in parameters:
        if names[-1] == "coef" and len(names) == 3 and names[0] in stated and names[1] in stated:
            raise InputError(f"priors has both {names[0]!r} and {names[1]!r}, which are the same; keep one")


def _check_law(name: str, kind: str, law: Any) -> None:
    allowed = _LAWS.get(kind, _POSITIVE)
    if law.law not in allowed:
        choices = ", ".join(allowed).replace("fixed", "or a number")
        raise InputError(f"the prior for {name!r} cannot be {law}; it takes {choices}")
    if kind == "cor" and law.law == "fixed" and not abs(law.parameters[0]) < 1:
        raise InputError(f"the prior for {name!r} is {law}; a correlation lies strictly between -1 and 1")
    if kind not in _LAWS and law.support()[1] <= 0:
        raise InputError(f"the prior for {name!r} is {law}, but {name!r} is above zero; give it positive values")
