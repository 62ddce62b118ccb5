"""The options that say how to read a table and how to fit a model, and what they do."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

import foretell as ft
from foretell.errors import InputError

if TYPE_CHECKING:
    from foretell.tables.source import Source

_FAMILIES = "auto, gaussian, student_t, lognormal, gamma, bernoulli, binomial, poisson or negative_binomial."


def _column(meaning: str) -> Any:
    return typer.Option(metavar="COLUMN", help=meaning)


@dataclass(frozen=True)
class Reading:
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet to read, if DATA is a workbook.")] = None
    decimal: Annotated[
        str | None, typer.Option(metavar="MARK", help="The decimal mark, '.' or ',', where 1,234 is ambiguous.")
    ] = None
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read a date such as 01/02/2024.")
    ] = None

    def open(self, path: str, sheet: str | None) -> Source:
        from foretell.tables.source import open_table

        return open_table(path, sheet=sheet, decimal=self.decimal, day_first=self.day_first)

    def open_new(self, path: str | None, sheet: str | None, saved: str | None) -> Source | None:
        """Open the rows to predict, if any. Beside a saved model there is no DATA, so --sheet is theirs."""
        return None if path is None else self.open(path, sheet or (self.sheet if saved else None))


@dataclass(frozen=True)
class Fitting:
    formula: Annotated[str | None, typer.Argument(metavar="FORMULA", help='Such as "y ~ x + (1 | group)".')] = None
    data: Annotated[
        str | None, typer.Argument(metavar="DATA", help="A CSV, TSV, Parquet or Excel file, a glob, or - for stdin.")
    ] = None
    family: Annotated[str, typer.Option(metavar="NAME", help=_FAMILIES)] = "auto"
    trials: Annotated[str | None, _column("The number of trials behind each count of successes.")] = None
    exposure: Annotated[str | None, _column("The time or size over which each count was made.")] = None
    freq_weights: Annotated[str | None, _column("How many times each row occurs.")] = None
    by: Annotated[str | None, _column("Fit each group on its own.")] = None
    prior: Annotated[
        list[str] | None, typer.Option(metavar="NAME=LAW", help='Such as coef="normal(0, 1)". Repeat for more.')
    ] = None
    method: Annotated[
        str, typer.Option(metavar="NAME", help="auto, exact, laplace, variational, importance or nuts.")
    ] = "auto"

    def fit(self, reading: Reading) -> ft.Model:
        if self.formula is None or self.data is None:
            raise InputError('give a formula in quotes and then a data file, such as "dist ~ speed" cars.csv')
        return ft.fit(
            self.formula,
            reading.open(self.data, reading.sheet),
            family=self.family,
            trials=self.trials,
            exposure=self.exposure,
            freq_weights=self.freq_weights,
            by=self.by,
            priors=self._priors(),
            method=self.method,
        )

    def fit_or_load(self, reading: Reading, saved: str | None) -> Any:
        """Return a formula model, or whichever kind of model was saved."""
        if saved is None:
            return self.fit(reading)
        if self != Fitting():
            raise InputError("--model is already fitted, so drop the formula, DATA and options such as --family")
        return ft.load(saved)

    def _priors(self) -> dict[str, str]:
        priors: dict[str, str] = {}
        for entry in self.prior or ():
            # A name may hold "=", as in coef[bs(x, df=5)[1]]; the law starts at the first one outside brackets.
            splits = (at for at, c in enumerate(entry) if c == "=" and _is_closed(entry[:at]))
            at = next(splits, 0)
            name = entry[:at].strip()
            if not name:
                raise InputError(f'--prior {entry!r} lacks a name; write it as --prior coef="normal(0, 1)"')
            if name in priors:
                raise InputError(f"--prior names {name!r} twice; keep one")
            priors[name] = entry[at + 1 :]
        return priors


def _is_closed(text: str) -> bool:
    return text.count("(") + text.count("[") == text.count(")") + text.count("]")


def formula_model(model: Any, command: str) -> ft.Model:
    """Refuse a saved conjugate model, which has no formula and no rows."""
    if not isinstance(model, ft.Model):
        raise InputError(f"{command} needs a model fitted from a formula, not a {type(model).__name__}; use Python")
    return model


def guard_files(output: str | None, *inputs: str | None) -> None:
    """Refuse, before any work is done, to overwrite an input or to read standard input twice."""
    from foretell.tables.source import refuse_overwrite

    if inputs.count("-") > 1:
        raise InputError("only one table can come from standard input; give the other as a file")
    refuse_overwrite(output, inputs)
