"""Dataclasses to plain state and back. Only the annotations decide which classes a file can ask for."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from types import GenericAlias, NoneType
from typing import Any, Literal, TypeAliasType, Union, get_args, get_origin, get_type_hints

import numpy as np

from foretell.errors import InputError

_TAG = "@"


class _Mismatch(Exception):
    """The state does not have the annotated form. The arguments are the fields that lead to the place."""


def to_state(value: Any) -> Any:
    """Return `value` as nested dicts, lists, scalars and arrays.

    >>> to_state({"knots": (0.5, 2.0)})
    {'knots': [0.5, 2.0]}
    """
    if dataclasses.is_dataclass(value):
        fields = {field.name: to_state(getattr(value, field.name)) for field in dataclasses.fields(value) if field.init}
        return {_TAG: type(value).__name__} | fields
    match value:
        case Mapping() if all(isinstance(key, str) for key in value):
            return {key: to_state(item) for key, item in value.items()}
        case Mapping():
            return to_state(list(value.items()))
        case tuple() | list():
            return [to_state(item) for item in value]
        case np.generic():
            return value.item()
    return value


def from_state(cls: Any, state: Any) -> Any:
    """Rebuild a value of the class or annotation `cls` from what `to_state` returned.

    >>> from_state(dict[str, tuple[float, ...]], {"knots": [0.5, 2.0]})
    {'knots': (0.5, 2.0)}
    """
    try:
        return _build(cls, state)
    except (_Mismatch, RecursionError) as error:
        place = ".".join(error.args) if isinstance(error, _Mismatch) else ""
        raise InputError(f"the saved model is damaged at {place or 'its top level'}; save it again") from None


def _require(condition: bool) -> None:
    if not condition:
        raise _Mismatch


def _build(annotation: Any, state: Any) -> Any:
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if isinstance(origin, TypeAliasType):
        return _build(origin.__value__[arguments] if arguments else origin.__value__, state)
    if origin is Any or origin is object:
        return state
    if origin is Union:
        return _build_union(arguments, state)
    if origin is Literal:
        _require(any(type(state) is type(choice) and state == choice for choice in arguments))
        return state
    if origin is np.ndarray:
        return _build_array(arguments, state)
    if origin in (tuple, list, Sequence):
        return _build_sequence(origin, arguments or (Any, ...), state)
    if origin in (dict, Mapping):
        return _build_mapping(arguments or (str, Any), state)
    if origin in (None, NoneType, bool, int, float, str):
        return _build_scalar(origin or NoneType, state)
    return _build_record(origin, state)


def _build_scalar(kind: type, state: Any) -> Any:
    _require(type(state) is kind or (kind is float and type(state) is int and abs(state) < 2**63))
    return state


def _build_union(choices: tuple[Any, ...], state: Any) -> Any:
    deepest = _Mismatch()
    for choice in choices:
        try:
            return _build(choice, state)
        except _Mismatch as mismatch:
            deepest = max(deepest, mismatch, key=lambda error: len(error.args))
    raise deepest


def _build_array(arguments: tuple[Any, ...], state: Any) -> np.ndarray:
    _require(isinstance(state, np.ndarray))
    scalar = get_args(arguments[1])[0] if arguments else Any
    if scalar in (np.float64, np.intp, np.bool_):
        # Integers may have another width, as they do on another platform.
        _require(state.dtype.kind in {np.float64: "f", np.intp: "iu", np.bool_: "b"}[scalar])
    return state


def _build_sequence(origin: Any, arguments: tuple[Any, ...], state: Any) -> Sequence[Any]:
    _require(isinstance(state, list))
    kinds = arguments if origin is tuple and arguments[-1] is not ... else arguments[:1] * len(state)
    _require(len(kinds) == len(state))
    items = list(map(_build, kinds, state, strict=True))
    return items if origin is list else tuple(items)


def _build_mapping(arguments: tuple[Any, ...], state: Any) -> dict[Any, Any]:
    pairs = [list(pair) for pair in state.items()] if isinstance(state, dict) else state
    return dict(_build_sequence(list, (GenericAlias(tuple, arguments),), pairs))


def _family(cls: Any) -> Iterator[type]:
    yield cls
    for subclass in cls.__subclasses__():
        yield from _family(subclass)


@cache
def _annotations(cls: Any) -> dict[str, Any]:
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}


def _build_record(base: type, state: Any) -> Any:
    _require(isinstance(state, dict) and isinstance(state.get(_TAG), str))
    matches = [cls for cls in _family(base) if cls.__name__ == state[_TAG] and dataclasses.is_dataclass(cls)]
    _require(bool(matches))
    # slots=True replaces a class by a new one, and the old one may linger among the subclasses.
    cls: Any = matches[-1]
    _require(state.keys() == {_TAG, *_annotations(cls)})
    fields = {}
    for name, annotation in _annotations(cls).items():
        try:
            fields[name] = _build(annotation, state[name])
        except _Mismatch as mismatch:
            raise _Mismatch(name, *mismatch.args) from None
    try:
        return cls(**fields)
    except (ValueError, TypeError, LookupError, ArithmeticError) as error:
        raise _Mismatch from error
