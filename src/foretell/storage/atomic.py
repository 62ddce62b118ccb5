"""Write a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from foretell.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block ends well, and is removed if not."""
    target = Path(path).expanduser()
    try:
        if target.is_dir():
            raise InputError(f"cannot write {path}: it is a folder; name a file in it")
        if target.exists() and not target.is_file():
            yield target  # A device or a pipe must be written to, never replaced.
        else:
            yield from _through_scratch(target.resolve())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}; choose another place") from None


def _through_scratch(target: Path) -> Iterator[Path]:
    scratch = target.with_name(f".{os.urandom(8).hex()}.part")
    scratch.touch(exist_ok=False)
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
