"""The independent reference answers, which live beside the checkout."""

import json
from pathlib import Path

import pytest

REFERENCE = Path(__file__).parents[2] / "shared" / "reference"
needs_reference = pytest.mark.skipif(not REFERENCE.is_dir(), reason="../shared/reference is not here")


def load_case(name):
    """Return a reference case, with the paths of its training rows and new rows."""
    folder = REFERENCE / "models" / name
    return json.loads((folder / "case.json").read_text()), folder / "train.csv", folder / "new.csv"
