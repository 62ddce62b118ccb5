import sys

import pytest


@pytest.fixture(autouse=True)
def without_the_sampler(monkeypatch):
    """Default fits must not lean on the optional sampler."""
    monkeypatch.setitem(sys.modules, "nutpie", None)
