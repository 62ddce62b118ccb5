"""The algebra of terms: what + - : * / and ** do to sets of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from foretell.errors import InputError
from foretell.formula.expressions import Call

MAX_COLUMNS = 5_000
MAX_ORDER = 8
MAX_EFFECTS = 50
_MAX_PRODUCTS = 200_000

type Term = tuple[str, ...]
"""The names of the variables that are multiplied. The intercept has none."""


@dataclass(frozen=True, slots=True)
class GroupTerm:
    """`(effects | keys)`, or with `||` if not correlated."""

    keys: Term
    effects: tuple[Term, ...]
    correlated: bool


# None stands for `0`, which takes the intercept away; a Call is an offset.
type Item = Term | GroupTerm | Call | None
# Keyed so that a:b and b:a are one term, spelled as it first appeared.
type Items = dict[object, Item]

INTERCEPT: Term = ()


def collect(items: Iterable[Item]) -> Items:
    collected: Items = {}
    for item in items:
        collected.setdefault(frozenset(item) if isinstance(item, tuple) else item, item)
    return limited(collected)


def limited(items: Items) -> Items:
    if len(items) > MAX_COLUMNS + 1:
        raise InputError(f"the formula makes over {MAX_COLUMNS:,} columns, which is the limit; use fewer terms")
    return items


def add(total: Items, items: Items) -> None:
    for key, item in items.items():
        if item is None or item == INTERCEPT:
            total.pop(frozenset() if item is None else None, None)
        total.setdefault(key, item)
    limited(total)


def subtract(total: Items, items: Items) -> None:
    for key, item in items.items():
        if item is None or item == INTERCEPT:
            add(total, collect([INTERCEPT if item is None else None]))
        else:
            total.pop(key, None)


def plain_terms(items: Items) -> list[Term]:
    terms = [item for item in items.values() if isinstance(item, tuple)]
    if len(terms) < len(items):
        raise InputError(
            "in the formula, 0, -1, offset() and (… | group) cannot be part of another term; add them with +"
        )
    return terms


def in_order(items: Items) -> tuple[Term, ...]:
    """The intercept, then main effects, then interactions by their order."""
    return tuple(sorted((item for item in items.values() if isinstance(item, tuple)), key=len))


def _product(*terms: Term) -> Term:
    product = tuple(dict.fromkeys(chain(*terms)))
    if len(product) > MAX_ORDER:
        raise InputError(
            f"the formula has an interaction of over {MAX_ORDER} variables, which is the limit; simplify it"
        )
    return product


class Multiplier:
    """Forms interactions, and counts them: a short formula can ask for a great deal of work."""

    def __init__(self) -> None:
        self._products = 0

    def interact(self, left: Items, right: Items) -> Items:
        self._products += len(left) * len(right)
        if self._products > _MAX_PRODUCTS:
            raise InputError(f"the formula multiplies out to far over {MAX_COLUMNS:,} terms, the limit; simplify it")
        rights = plain_terms(right)
        return collect(_product(one, other) for one in plain_terms(left) for other in rights)

    def cross(self, left: Items, right: Items) -> Items:
        return collect(chain(left.values(), right.values(), self.interact(left, right).values()))

    def nest(self, outer: Items, inner: Items) -> Items:
        parents = collect([_product(*plain_terms(outer))])
        return collect(chain(outer.values(), self.interact(parents, inner).values()))

    def power(self, base: Items, exponent: int) -> Items:
        result = base
        for _ in range(min(exponent, MAX_ORDER + 1) - 1):
            result = self.interact(result, base)
        return result
