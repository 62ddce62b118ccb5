"""The labels that a model knows, and how new labels are matched to them by value."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from foretell.arrays import Ints
from foretell.tables.column import Labels, factorise
from foretell.tables.table import Table

_WHOLE = re.compile(r"(-?)\+?0*([0-9]+)(?:\.0*)?")
_ANSWERS = {"yes": "1", "true": "1", "no": "0", "false": "0"} | {letter: letter for letter in "yntf"}


def as_text(label: Any) -> str:
    """Spell a label so that 3 and 3.0, or a date and its midnight, come out alike."""
    text = str(label)
    if isinstance(label, np.datetime64):
        return text.removesuffix("000").removesuffix("000").removesuffix(".").removesuffix("T00:00:00")
    return text.removesuffix(".0") if isinstance(label, float | np.floating) else text


def _key(label: Any) -> str:
    parts = (part.strip() for part in as_text(label).split(":"))
    wholes = ((part, _WHOLE.fullmatch(part)) for part in parts)
    return ":".join(whole[1] + whole[2] if whole else _ANSWERS.get(part.lower(), part) for part, whole in wholes)


def _kind(labels: np.ndarray) -> str:
    return "number" if labels.dtype.kind in "biuf" else labels.dtype.kind


def _texts(labels: np.ndarray) -> np.ndarray:
    return np.array([as_text(label) for label in labels], dtype=object)


@dataclass(frozen=True, eq=False)
class Levels:
    """Distinct labels: numbers, dates, or text as objects. A label's code is its position."""

    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self.labels, kind="stable")

    @cached_property
    def _codes_by_key(self) -> dict[str, int]:
        keys = list(map(_key, self.labels))
        counts = Counter(keys)
        loose = {key: code for code, key in enumerate(keys) if counts[key] == 1}
        return loose | {as_text(label): code for code, label in enumerate(self.labels)}

    def _match_exactly(self, labels: np.ndarray) -> Ints:
        if _kind(labels) != _kind(self.labels) or not len(self):
            return np.full(len(labels), -1)
        if len(labels) == len(self) and (labels == self.labels).all():
            return np.arange(len(labels))
        nearest = self._order[np.minimum(self.labels.searchsorted(labels, sorter=self._order), len(self) - 1)]
        return np.where(self.labels[nearest] == labels, nearest, -1)

    def match(self, labels: np.ndarray) -> Ints:
        """Return each label's code, or -1. An equal label wins; failing that 3, 3.0 and "3" are the same.

        >>> Levels(np.array([1, 3])).match(np.array(["3.0", "2"], dtype=object))
        array([ 1, -1])
        """
        codes = self._match_exactly(labels)
        if labels.dtype != self.labels.dtype or labels.dtype == object:
            for at in (codes < 0).nonzero()[0]:
                codes[at] = self._codes_by_key.get(as_text(labels[at]), self._codes_by_key.get(_key(labels[at]), -1))
        return codes

    def extended(self, labels: np.ndarray) -> Levels:
        """Append the labels that are new."""
        return self._appended(labels[self.match(labels) < 0])

    def _appended(self, labels: np.ndarray) -> Levels:
        if not len(labels) or not len(self):
            return self if len(self) else Levels(labels)
        is_alike = _kind(labels) == _kind(self.labels)
        return Levels(np.concatenate([part if is_alike else _texts(part) for part in (self.labels, labels)]))

    def union(self, other: Levels) -> Levels:
        """Join the labels of two batches, sorted. Within one type only equal labels are one, as within a batch."""
        match = self._match_exactly if _kind(other.labels) == _kind(self.labels) else self.match
        return Levels(np.sort(self._appended(other.labels[match(other.labels) < 0]).labels, kind="stable"))


def labels_of(table: Table, keys: tuple[str, ...]) -> Labels:
    """Return the labels of one column, or those such as "north:3" of several together."""
    if len(keys) == 1:
        return table.labels(keys[0])
    parts: dict[str, pl.Series] = {}
    for key in keys:
        labels = table.labels(key)
        texts = [as_text(label).replace("\\", "\\\\").replace(":", "\\:") for label in labels.distinct]
        parts[str(len(parts))] = pl.Series([*texts, None], dtype=pl.String).gather(labels.codes)
    return factorise(pl.DataFrame(parts).select(pl.concat_str(pl.all(), separator=":")).to_series())
