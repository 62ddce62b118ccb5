"""Groups of options that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

type Command = Callable[..., None]

Level = Annotated[float, typer.Option(metavar="P", help="The probability that each interval holds.")]
NewRows = Annotated[str | None, typer.Option("--new", metavar="FILE", help="The rows to predict; - is standard input.")]
NewSheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet to read, if --new is a workbook.")]
SavedModel = Annotated[
    str | None, typer.Option("--model", metavar="FILE", help="A saved model, in place of FORMULA and DATA.")
]
TableOut = Annotated[
    str | None, typer.Option("--out", metavar="FILE", help="Write the table to a .csv, .tsv, .parquet or .xlsx file.")
]
KeepRows = Annotated[
    bool, typer.Option("--keep-rows", help="Save the rows with the model, as check, report and most updates need.")
]


def spread(command: Command) -> Command:
    """Let a command take a dataclass of options as one argument, while Typer sees each of its fields."""
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in declared.items() if dataclasses.is_dataclass(each.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [member for name, each in declared.items() for member in members.get(name, {name: each}).values()]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        built = {name: groups[name](**{field: values.pop(field) for field in members[name]}) for name in groups}
        command(**built, **values)

    vars(run)["__signature__"] = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run
