"""A user's function, called on blocks of draws and rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from foretell.arrays import Bools, Floats, Ints
from foretell.errors import InputError
from foretell.tables.table import Table

type Theta = dict[str, Floats]
type Function = Callable[[Mapping[str, Floats], Mapping[str, Any]], Any]

# Draws times rows that go to the function at once.
CELLS = 1 << 18


class Columns(Mapping[str, Any]):
    """Some rows of a table as arrays by name. It notes which columns are asked for."""

    def __init__(self, table: Table, index: Ints) -> None:
        self._table, self._index = table, index
        self.used: dict[str, None] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        self.used[name] = None
        column = self._table.numeric_column(name) if self._table.is_numeric(name) else None
        if column is None:
            return self._table.column(name).series[self._index].to_numpy()
        return np.asarray(column.numbers(self._index), dtype=float)

    def __iter__(self) -> Iterator[str]:
        return iter(self._table.columns)

    def __len__(self) -> int:
        return len(self._table.columns)


class _Parameters(dict[str, Floats]):
    def __missing__(self, name: str) -> Floats:
        raise InputError(f"the model function asks for theta[{name!r}], but there are only {', '.join(self)}; add it")


@dataclass(frozen=True)
class UserLaw:
    """The function, and the table whose rows it is given."""

    function: Function
    table: Table

    def at(self, theta: Theta, rows: Ints) -> Any:
        """The frozen distribution for these draws and rows."""
        return self._called(theta, Columns(self.table, rows))

    def _called(self, theta: Theta, columns: Columns) -> Any:
        law = self.function(_Parameters({name: values[:, None] for name, values in theta.items()}), columns)
        if not all(hasattr(law, name) for name in ("cdf", "sf", "rvs", "mean", "var", "support")):
            raise InputError(
                f"the model function returned a value of type {type(law).__name__}; "
                "return a frozen distribution such as scipy.stats.norm(mean, sd)"
            )
        return law

    def inspect(self, theta: Theta) -> tuple[bool, list[str]]:
        """Whether the outcomes are counts, and the columns that the function reads."""
        present = [self.table.column(name).series.is_not_null().to_numpy() for name in self.table.columns]
        columns = Columns(self.table, np.argsort(-np.sum(present, axis=0), kind="stable")[:2])
        law = self._called({name: np.resize(values, 3) for name, values in theta.items()}, columns)
        if np.shape(law.mean())[-2:] not in {
            (),
            (1,),
            (3, 1),
            (1, 1),
            *((*draws, len(columns._index)) for draws in ((), (1,), (3,))),
        }:
            raise InputError(
                "the model function's distribution must have the shape (draws, rows); keep theta's second axis"
            )
        return is_discrete(law), list(columns.used)

    def missing(self, columns: list[str]) -> Bools:
        """The rows that lack a value in one of `columns`."""
        table = self.table
        gaps = [
            np.isnan(table.numbers(name)) if table.is_numeric(name) else table.labels(name).codes < 0
            for name in columns
        ]
        return np.any(gaps, axis=0) if gaps else np.zeros(len(table), dtype=bool)


def is_discrete(law: Any) -> bool:
    """Whether a frozen SciPy distribution is of counts."""
    return hasattr(law, "logpmf")


def log_density(law: Any, y: Floats) -> Floats:
    """Its log density or mass. Parameters that it rejects give no density at all."""
    values = law.logpmf(y) if is_discrete(law) else law.logpdf(y)
    return np.where(np.isnan(values), -np.inf, values)
