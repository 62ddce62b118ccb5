import pytest
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    """Axes that are rendered after the test, since bad text fails only then."""
    figure = Figure(layout="constrained")
    yield figure.subplots()
    figure.draw_without_rendering()
