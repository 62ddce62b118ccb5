"""Show that a long pass over the data is moving."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized

_PATIENCE = 1.0  # seconds before anything is shown


def with_progress[T: Sized](batches: Iterable[T], what: str, unit: str = "rows") -> Iterator[T]:
    """Yield the batches. On a terminal, a pass that takes a while shows a running count, which is erased after."""
    remaining, count, started = iter(batches), 0, time.monotonic()
    is_watched = sys.stderr is not None and sys.stderr.isatty()
    for batch in remaining:
        yield batch
        count += len(batch)
        if is_watched and time.monotonic() - started > _PATIENCE:
            yield from _shown(remaining, count, what, unit)


def _shown[T: Sized](batches: Iterator[T], count: int, what: str, unit: str) -> Iterator[T]:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    text = TextColumn(f"Reading {{task.description}}: {{task.completed:,}} {unit}", markup=False)
    console = Console(stderr=True)
    with Progress(
        SpinnerColumn(), text, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(what, total=None, completed=count)
        for batch in batches:
            yield batch
            bar.advance(task, len(batch))
