import io
import shutil
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest

from foretell.cli import main


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return pl.read_csv(io.StringIO(self.out))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Work among copies of the example files."""
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(capfd):
    return lambda *arguments: Run(main(arguments), *capfd.readouterr())
