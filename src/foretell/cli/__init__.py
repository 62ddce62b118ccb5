"""The `foretell` command: arguments in, tables out."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

from foretell.cli.messages import show_warning, tell, with_options
from foretell.errors import AccuracyWarning, DataWarning, InputError

_BAD_INPUT = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    if arguments is None:
        # Imports make many objects and no garbage; searching them, then and at exit, is a tenth of a small run.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A column's name may not fit the terminal's encoding.
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            warnings.simplefilter("default", DataWarning)
            warnings.simplefilter("default", AccuracyWarning)
            # Imported here, so that Ctrl-C during start-up is quiet too.
            from foretell.cli.app import run

            status = run(sys.argv[1:] if arguments is None else arguments)
            sys.stdout.flush()
            return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (InputError, OSError) as error:
        tell(f"error: {with_options(str(error))}")
    except MemoryError:
        tell("error: there is not enough memory for this; use fewer rows or columns, or a Parquet file")
    return _BAD_INPUT
