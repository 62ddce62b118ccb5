"""The names of a grouping factor's standard deviations and correlations."""

from collections.abc import Sequence
from itertools import combinations

from foretell.formula.grouping import GroupingFactor
from foretell.priors.stated import Names


def sd_name(factor: GroupingFactor, column: str) -> str:
    """`sd[hospital]` for an intercept, and `sd[age|hospital]` for a slope."""
    return f"sd[{factor.name}]" if column == "Intercept" else f"sd[{column}|{factor.name}]"


def cor_name(factor: GroupingFactor, first: int, second: int) -> str:
    """`cor[hospital]` where the factor has two effects, and else `cor[Intercept,age|hospital]`."""
    pair = "" if len(factor.columns) == 2 else f"{factor.columns[first]},{factor.columns[second]}|"
    return f"cor[{pair}{factor.name}]"


def sd_names(factor: GroupingFactor, column: str) -> Names:
    """The names under which that sd's prior may be stated."""
    return f"sd[{column}|{factor.name}]", f"sd[{factor.name}]", "sd"


def cor_names(factor: GroupingFactor) -> Names:
    """The names under which the prior of the factor's correlations may be stated."""
    return f"cor[{factor.name}]", "cor"


def reported_names(own: Sequence[str], factors: Sequence[GroupingFactor]) -> list[str]:
    """Every hyperparameter that a summary shows, in order."""
    names = list(own)
    for factor in factors:
        names += [sd_name(factor, column) for column in factor.columns]
        names += [cor_name(factor, *pair) for term in factor.terms for pair in combinations(term, 2)]
    return names
