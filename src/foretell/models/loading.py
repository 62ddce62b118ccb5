"""Saved models. The file holds the fit's dataclasses field by field, so changing one of them changes the format."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

from foretell.errors import InputError
from foretell.families import FAMILIES
from foretell.inference.solutions.approximate import Approximate
from foretell.inference.solutions.conjugate import Conjugate
from foretell.inference.solutions.linear import Linear
from foretell.models.model import Model
from foretell.storage.archive import read_archive, write_archive
from foretell.storage.records import from_state, to_state
from foretell.tables.base import Frames
from foretell.tables.source import open_table
from foretell.tables.table import Table


@dataclass(frozen=True)
class Saved:
    """A formula model as it is stored; `table` is the state of the training rows, if they were kept."""

    fitted: Linear | Approximate | Conjugate
    rows: int
    family_reason: str
    frames: Frames
    table: Any


def save(model: Model, path: str | PathLike[str], keep_rows: bool) -> None:
    """Write a formula model."""
    table = model.training.collect().to_state() if keep_rows else None
    saved = Saved(model._fitted, model.rows, model.family_reason, model.frames, None)  # type: ignore[arg-type]
    write_archive(path, "formula", to_state(saved) | {"table": table})


def load(path: str | PathLike[str]) -> Any:
    """Read a model that `save` wrote. Loading runs no code from the file.

    >>> import tempfile, foretell as ft
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     ft.BetaBinomial(4, 28).save(f"{folder}/late.foretell")
    ...     load(f"{folder}/late.foretell").alpha
    4.0
    """
    kind, state = read_archive(path)
    if kind == "conjugate":
        from foretell.conjugate import restore

        return restore(state)
    if kind != "formula":
        raise InputError(f"{path} holds a {kind!r:.40}, which is not a kind of model that foretell knows")
    saved = from_state(Saved, state)
    if saved.fitted.setup.family_name not in FAMILIES:
        raise InputError(f"{path} has a family that this version of foretell does not know; upgrade foretell")
    source = None if saved.table is None else open_table(Table.from_state(saved.table))
    return Model(saved.fitted, saved.rows, saved.family_reason, saved.frames, source)
