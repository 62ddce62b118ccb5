"""What all the conjugate models share: frozen parameters, the law of θ, and saving."""

import os
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast
from weakref import WeakValueDictionary

import numpy as np

from foretell.arrays import Bools, Floats, Ints
from foretell.conjugate.rules import Rule
from foretell.distributions.arguments import common_shape
from foretell.distributions.base import Distribution, quiet
from foretell.distributions.closed import number_text
from foretell.errors import InputError

if TYPE_CHECKING:
    from foretell.scores.validation import Validation

# Draws of θ: one array for each of its parts, of shape (size, models, ...).
type Theta = tuple[Floats, ...]

LOW_INFORMATION = 0.001
# Picking the same models again gives the same object, by which comparisons know that θ is shared.
_PICKED: WeakValueDictionary[object, ConjugateModel] = WeakValueDictionary()


@dataclass(frozen=True, eq=False, repr=False)
class ConjugateModel:
    """A prior or a posterior: one model, or a batch of independent ones. Its fields are its current parameters."""

    _rules: ClassVar[dict[str, Rule]]
    _parameter_names: ClassVar[tuple[str, ...]]
    # The axes of a field that belong to one model.
    _own_axes: ClassVar[int] = 0

    def __post_init__(self) -> None:
        checked = {name: np.array(rule.check(getattr(self, name), name)) for name, rule in self._rules.items()}
        shape = common_shape(**{name: values.shape for name, values in checked.items()})
        if len(shape) > 1 + self._own_axes:
            raise InputError(f"the parameters have shape {shape}; a batch is a flat list of models, so reshape them")
        self._assign(checked)

    def _assign(self, values: dict[str, Any]) -> None:
        for name, array in values.items():
            if np.ndim(array):
                array.flags.writeable = False
            vars(self)[name] = array if np.ndim(array) else float(array)

    @classmethod
    def _trusted(cls, *values: Any) -> Self:
        """Return the model with these fields, which are known to be valid and may have any shape."""
        model = object.__new__(cls)
        model._assign(dict(zip((field.name for field in fields(cls)), values, strict=True)))
        return model

    @property
    def _state(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _batch(self) -> tuple[int, ...]:
        shape = np.broadcast_shapes(*(np.shape(getattr(self, name)) for name in self._rules))
        return shape[: len(shape) - self._own_axes]

    def _pick(self, index: Ints) -> Self:
        """Return the batch of the models at `index`, in which a single model counts as a batch of one."""
        arrays = np.broadcast_arrays(*self._state.values())
        return self._trusted(*((values if self._batch else values[None])[index] for values in arrays))

    def __getitem__(self, index: Any) -> Self:
        """Return some of the models of a batch."""
        if not self._batch:
            raise TypeError("this is a single model, not a batch")
        positions = np.arange(self._batch[0])[index]
        key = (vars(self).setdefault("_identity", object()), positions.shape, positions.tobytes())
        return cast("Self", _PICKED.setdefault(key, self._pick(positions)))

    @quiet
    def parameter(self, name: str | None = None) -> Distribution:
        """Return the law of θ itself. `name` is needed only where θ has two parts."""
        names = self._parameter_names
        if name is None and len(names) == 1:
            name = names[0]
        if name not in names:
            fault = "this model has two parameters" if name is None else f"there is no parameter {name!r}"
            raise InputError(f"{fault}; give {' or '.join(map(repr, names))}")
        self._require_proper("give the law of its parameter")
        # Every call gives the same object, by which comparisons know that it is the same variable.
        known = vars(self).setdefault("_known_parameters", {})
        if name not in known:
            known[name] = self._parameter(names.index(name))
        return known[name]

    def plot(self, prior: Self | None = None, *, name: str | None = None, ax: Any = None) -> Any:
        """Draw the law of θ, against that under `prior` if it is given. Returns the Matplotlib Axes."""
        from foretell.plots.laws import plot_prior_posterior

        law = self.parameter(name)
        if prior is None:
            return law.plot(ax)
        if law.shape:
            raise InputError("a prior is drawn against one parameter at a time; pick one model, or leave out prior")
        return plot_prior_posterior(prior.parameter(name), law, ax=ax, name=name or self._parameter_names[0])

    def save(self, path: str | os.PathLike[str], keep_rows: bool = False) -> None:
        """Write the model to a file for `ft.load`. It holds no rows, so `keep_rows` changes nothing."""
        from foretell.storage.archive import write_archive

        write_archive(path, "conjugate", {"model": type(self).__name__, "fields": self._saved()})

    def _saved(self) -> dict[str, Any]:
        return {name: np.asarray(values) for name, values in self._state.items() if values is not None}

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return all(map(np.array_equal, self._state.values(), other._state.values(), strict=True))

    def __hash__(self) -> int:
        return hash((type(self), *(np.asarray(values + 0.0).tobytes() for values in self._saved().values())))

    @quiet
    def __repr__(self) -> str:
        def listed(values: dict[str, Any], mark: str) -> str:
            return ", ".join(f"{name}{mark}{_short(value)}" for name, value in values.items())

        notes = listed(self._notes(), " ") + (", improper" if np.any(self._improper()) else "")
        return f"{type(self).__name__}({listed({name: getattr(self, name) for name in self._rules}, '=')}; {notes})"

    def _require_proper(self, action: str, index: Ints | None = None) -> None:
        improper = np.broadcast_to(self._improper(), self._batch or (1,))
        if (improper if index is None else improper[index]).any():
            first = np.argmax(improper) if index is None else index[np.argmax(improper[index])]
            which = f"model {first} of the batch" if self._batch else "the model"
            raise InputError(
                f"{which} is improper ({self._why_improper(int(first))}), so it cannot {action}; "
                "update it with more data first, or start from a proper prior"
            )

    def _improper(self) -> Bools | bool:
        return False

    def _why_improper(self, model: int) -> str:
        return "its density has no finite integral"

    def _notes(self) -> dict[str, Any]:
        """Return the model in plain terms, for its repr."""
        raise NotImplementedError

    def _parameter(self, part: int) -> Distribution:
        raise NotImplementedError

    def _draw(self, size: int, rng: np.random.Generator) -> Theta:
        """Return draws of θ from each model of a batch."""
        raise NotImplementedError

    def _loo(self, *data: Any, **named: Any) -> Validation:
        raise NotImplementedError

    def _log_evidence(self, *data: Any, **named: Any) -> Floats:
        raise NotImplementedError


def _short(value: Any) -> str:
    return number_text(value) if np.ndim(value) else f"{value:.6g}"
