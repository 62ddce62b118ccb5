from dataclasses import dataclass
from typing import Literal

import numpy as np
import pytest

from foretell.arrays import Floats, Ints
from foretell.errors import InputError
from foretell.storage.records import from_state, to_state

type Tree = Leaf | Branch


@dataclass(frozen=True, slots=True)
class Leaf:
    side: Literal["left", "right"]
    values: Floats
    codes: Ints | None = None


@dataclass(frozen=True, slots=True)
class Marked(Leaf):
    mark: tuple[str, float] = ("a", 1.5)


@dataclass(frozen=True)
class Branch:
    children: tuple[Tree, ...]
    weights: dict[int, float]


TREE = Branch((Leaf("left", np.ones(1)), Branch((Marked("right", np.ones(1), np.arange(1)),), {})), {3: np.float64(2)})


def test_nested_records_come_back_as_they_were():
    assert from_state(Tree, to_state(TREE)) == TREE


@pytest.mark.parametrize(
    ("field", "value"),
    [("side", "up"), ("side", np.ones(2)), ("values", [1.0]), ("codes", np.ones(1)), ("@", "Path"), ("extra", 1)],
)
def test_a_state_of_another_form_is_refused(field, value):
    state = to_state(TREE)
    state["children"][0][field] = value
    with pytest.raises(InputError, match="damaged at children"):
        from_state(Tree, state)


def test_endless_nesting_is_refused():
    state = to_state(Branch((), {}))
    state["children"] = [state]
    with pytest.raises(InputError, match="damaged"):
        from_state(Tree, state)
