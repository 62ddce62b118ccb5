"""What rows to predict must supply. It does not depend on the rows, so a design works it out once."""

from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

from foretell.formula.coding import Variables
from foretell.formula.expressions import Expression, Name, columns_of, is_wide
from foretell.formula.grouping import variables_in
from foretell.formula.screening import Screen
from foretell.formula.variables import Categorical, Numeric

if TYPE_CHECKING:
    from foretell.formula.design import Design

type Labelled = tuple[bool, ...] | None
"""For each grouping factor, whether the rows name their groups. None leaves the group effects out."""


class Needs(NamedTuple):
    """`calculations` are those that can fail for a row, such as a logarithm."""

    variables: Variables
    screen: Screen
    calculations: tuple[Expression, ...]


def needs_of(design: Design, labelled: Labelled, sizes: bool) -> Needs:
    factors = () if labelled is None else design.factors
    pieces = [*design.pieces, *(piece for factor in factors for piece in factor.pieces)]
    variables = variables_in(pieces, design.variables)
    expressions = [*(item.expression for item in variables.values() if isinstance(item, Numeric)), *design.offsets]
    trials, exposure = (design.trials, design.exposure) if sizes else (None, None)
    numeric = (*columns_of(*expressions), *filter(None, (trials, exposure)))
    labels = [item.column for item in variables.values() if isinstance(item, Categorical)]
    labels += [key for factor in compress(factors, labelled or ()) for key in factor.keys]
    screen = Screen(numeric, (*labels, *filter(None, [design.by])), design.screen.dates, trials, exposure)
    inner = (expression.argument if is_wide(expression) else expression for expression in expressions)
    return Needs(variables, screen, tuple(expression for expression in inner if not isinstance(expression, Name)))
