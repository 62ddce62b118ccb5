"""The commands, gathered into one program."""

from collections.abc import Sequence
from typing import Annotated

import typer

from foretell.cli.check import check
from foretell.cli.fit import fit
from foretell.cli.options import spread
from foretell.cli.predict import predict
from foretell.cli.report import report
from foretell.cli.update import update
from foretell.errors import InputError

# Without Rich markup, brackets in the help (coef[age]) stay as they are, and examples keep their lines.
app = typer.Typer(add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})
for command in (predict, fit, update, check, report):
    app.command()(spread(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"foretell {version('foretell')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Bayesian prediction: the whole distribution of what comes next, from a table and a formula.

    \b
    Examples:
      foretell predict "dist ~ speed" cars.csv --new new.csv --above 60
      foretell fit "dist ~ speed" cars.csv --save cars.foretell
      foretell check "dist ~ speed" cars.csv
      foretell report "dist ~ speed" cars.csv --out report.html
    """


def run(arguments: Sequence[str]) -> int:
    """Run one command. A mistake in the arguments is bad input like any other."""
    program = typer.main.get_command(app)
    try:
        with program.make_context("foretell", list(arguments) or ["--help"]) as context:
            program.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "foretell")
        raise InputError(f"{error.format_message().rstrip('.')}; see '{path} --help'") from None
    return 0
