"""Priors from text such as "normal(0, 2.5)". The text is matched against a pattern, never evaluated."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats
from foretell.distributions.arguments import common_shape, numbers, refuse
from foretell.distributions.base import Distribution
from foretell.distributions.beta import Beta
from foretell.distributions.closed import ClosedForm, law_text
from foretell.distributions.exponential import Exponential
from foretell.distributions.gamma import Gamma
from foretell.distributions.half_normal import HalfNormal
from foretell.distributions.lognormal import LogNormal
from foretell.distributions.normal import Normal
from foretell.distributions.point_mass import PointMass
from foretell.distributions.student_t import StudentT
from foretell.distributions.uniform import Uniform
from foretell.distributions.views import View
from foretell.errors import InputError


@dataclass(frozen=True, slots=True)
class Lkj:
    """The LKJ prior on a correlation matrix R, with density proportional to det(R) ** (eta − 1).

    >>> prior("lkj(2)").eta
    2.0
    """

    law: ClassVar[str] = "lkj"
    eta: float

    @property
    def parameters(self) -> tuple[float]:
        """The one parameter, `eta`."""
        return (self.eta,)

    def __repr__(self) -> str:
        return law_text(self.law, self.parameters)


type Prior = ClosedForm | Lkj

_LAWS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "normal": (Normal, ("mean", "sd")),
    "half_normal": (HalfNormal, ("sd",)),
    "student_t": (StudentT, ("df", "location", "scale")),
    "lognormal": (LogNormal, ("meanlog", "sdlog")),
    "exponential": (Exponential, ("rate",)),
    "gamma": (Gamma, ("shape", "rate")),
    "beta": (Beta, ("a", "b")),
    "uniform": (Uniform, ("low", "high")),
    "lkj": (Lkj, ("eta",)),
    "fixed": (PointMass, ("value",)),
}
_ANY_SIGN = {"mean", "location", "meanlog", "low", "high", "value"}
_LONGEST = 500
_CALL = re.compile(r"([A-Za-z][\w -]*)\(([^()]*)\)")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


def prior(text: str | float | Distribution | Lkj) -> Any:
    """Return the Distribution that `text` names. A plain number fixes the value.

    >>> prior("gamma(6, rate=2)").mean()
    3.0
    """
    if isinstance(text, View) and hasattr(text, "law"):  # A conjugate model's parameter.
        return prior(text.marginal)
    if isinstance(text, ClosedForm | Lkj) and text.law in _LAWS:
        make_prior(text.law, *text.parameters)
        return text
    if isinstance(text, int | float | np.integer | np.floating) and not isinstance(text, bool):
        return make_prior("fixed", text)
    if not isinstance(text, str):
        raise InputError(f"a prior is text such as 'normal(0, 1)' or a number, not of type {type(text).__name__}")
    if len(text) > _LONGEST:
        raise InputError(f"a prior has at most {_LONGEST} characters, not {len(text):,}; write it like 'normal(0, 1)'")
    written = text.strip().replace("−", "-")
    if _NUMBER.fullmatch(written):
        return make_prior("fixed", float(written))
    if not (call := _CALL.fullmatch(written)):
        raise InputError(f"cannot read the prior {text!r}; write a number, or one of {_choices()}")
    law = _known(call[1])
    return make_prior(law, *_arguments(law, call[2], text))


def make_prior(law: str, *parameters: ArrayLike) -> Any:
    """Return the prior with these parameters, each a number or an array with one value per row.

    >>> make_prior("normal", 0, 2.5)
    normal(0, 2.5)
    """
    law = _known(law)
    maker, names = _LAWS[law]
    if len(parameters) != len(names):
        raise InputError(f"the prior has {len(parameters)} values in its brackets; write {_signature(law)}")
    values = {name: _checked(law, name, value) for name, value in zip(names, parameters, strict=True)}
    common_shape(**{name: value.shape for name, value in values.items()})
    if law == "uniform":
        refuse(values["high"] <= values["low"], values["high"], "the uniform prior's high", "it must be above low")
    return Lkj(values["eta"].item()) if law == "lkj" else maker(*values.values())


def widened(stated: Prior, factor: float) -> Any:
    """Return the same prior, `factor` times as wide.

    >>> widened(prior("normal(1, 2)"), 2), widened(prior("gamma(8, 4)"), 2)
    (normal(1, 4), gamma(2, 1))
    """
    values: tuple[Any, ...] = stated.parameters
    match stated.law:
        case "normal" | "half_normal" | "student_t" | "lognormal":
            values = (*values[:-1], values[-1] * factor)
        case "exponential":
            values = (values[0] / factor,)
        case "gamma" | "beta" | "lkj":
            values = tuple(value / factor**2 for value in values)
        case "uniform" if np.all(values[0] >= 0):
            # On a positive parameter the lower end is a floor, and it is the upper one that is in doubt.
            values = (values[0], values[0] + (values[1] - values[0]) * factor)
        case "uniform":
            extra = (values[1] - values[0]) * (factor - 1) / 2
            values = (values[0] - extra, values[1] + extra)
    return make_prior(stated.law, *values)


def _signature(law: str) -> str:
    return f"{law}({', '.join(_LAWS[law][1])})"


def _choices() -> str:
    return ", ".join(_signature(law) for law in _LAWS if law != "fixed")


def _known(name: str) -> str:
    """Return the law's own name, given any spelling of it such as `HalfNormal`."""
    letters = re.sub(r"[ _-]", "", name.lower())
    for law in _LAWS:
        if law.replace("_", "") == letters:
            return law
    raise InputError(f"there is no prior called {name.strip()!r}; write a number, or one of {_choices()}")


def _arguments(law: str, inside: str, text: str) -> list[float]:
    names = _LAWS[law][1]
    pieces = [piece.rpartition("=") for piece in inside.split(",")]
    given = [name.strip() or default for (name, _, _), default in zip(pieces, names, strict=False)]
    if len(pieces) != len(names) or set(given) != set(names):
        raise InputError(f"the prior {text!r} has the wrong values in its brackets; write {_signature(law)}")
    values = {name: value.strip() for name, (_, _, value) in zip(given, pieces, strict=True)}
    for name, value in values.items():
        if not _NUMBER.fullmatch(value):
            raise InputError(f"the prior {text!r} has {value!r} for {name}; write a plain number, such as 2.5")
    return [float(values[name]) for name in names]


def _checked(law: str, name: str, value: ArrayLike) -> Floats:
    place = f"the {law} prior's {name}"
    array = numbers(value, place)
    refuse(~np.isfinite(array), array, place, "it must be a finite number")
    if name not in _ANY_SIGN:
        refuse(array <= 0, array, place, "it must be above 0")
    return array
