"""The text of a formula to its outcome and terms. It is read as data, and never run."""

from collections.abc import Sequence
from dataclasses import dataclass

from foretell.errors import InputError
from foretell.formula import terms
from foretell.formula.arithmetic import parse_call, parse_sum
from foretell.formula.expressions import Call, Expression, Name, columns_of, label
from foretell.formula.terms import INTERCEPT, GroupTerm, Items, Term, collect
from foretell.formula.tokens import QUOTING, Cursor


@dataclass(frozen=True, slots=True)
class Formula:
    """`variables` maps each name in a term to what it computes, also where the term was subtracted again."""

    text: str
    outcome: Expression
    terms: tuple[Term, ...]
    offsets: tuple[Expression, ...]
    groups: tuple[GroupTerm, ...]
    variables: dict[str, Expression]
    has_dot: bool


def parse(text: str, others: Sequence[str] = ()) -> Formula:
    """Parse a formula. `others` are the columns that `.` stands for.

    >>> parse("y ~ a * log(b) - 1").terms
    (('a',), ('log(b)',), ('a', 'log(b)'))
    """
    if not isinstance(text, str):
        raise InputError(
            f"the formula has the type {type(text).__name__}; give it as text, such as 'y ~ x', before the data"
        )
    cursor = Cursor(text)
    if cursor.next.text == "~" or "~" not in text:
        raise cursor.error("it names no outcome; write the outcome, a ~ and the predictors, as in 'y ~ x'")
    outcome = parse_sum(cursor)
    cursor.expect("~")
    if not columns_of(outcome):
        raise InputError(f"the formula's outcome {outcome} uses no column; put a column's name before the ~")
    right = _RightSide(cursor, others)
    items = right.sum(collect([INTERCEPT]))
    if cursor.next.kind != "end":
        cure = "put a grouping term in brackets" if cursor.next.text.startswith("|") else QUOTING
        raise cursor.unexpected("+ or the end", cure)
    offsets = tuple(item.argument for item in items.values() if isinstance(item, Call))
    groups = tuple(item for item in items.values() if isinstance(item, GroupTerm))
    return Formula(text, outcome, terms.in_order(items), offsets, groups, right.variables, right.has_dot)


class _RightSide:
    """One method per level of precedence, loosest first."""

    def __init__(self, cursor: Cursor, others: Sequence[str]) -> None:
        self._cursor = cursor
        self._others = others
        self._multiplier = terms.Multiplier()
        self.variables: dict[str, Expression] = {}
        self.has_dot = False

    def sum(self, total: Items) -> Items:
        sign = self._cursor.accept("+", "-") or "+"
        while sign:
            (terms.add if sign == "+" else terms.subtract)(total, self._product())
            sign = self._signs()
        return total

    def _signs(self) -> str:
        first = self._cursor.accept("+", "-") or ""
        return "-" if first == "+" and self._cursor.accept("-") else first

    def _product(self) -> Items:
        items = self._interaction()
        while operator := self._cursor.accept("*", "/"):
            items = (self._multiplier.cross if operator == "*" else self._multiplier.nest)(items, self._interaction())
        return items

    def _interaction(self) -> Items:
        items = self._power()
        while self._cursor.accept(":"):
            items = self._multiplier.interact(items, self._power())
        return items

    def _power(self) -> Items:
        cursor, start = self._cursor, self._cursor.next
        items = self._atom()
        if not cursor.accept("**", "^"):
            return items
        if start.kind in ("name", "quoted"):
            # It would be the variable itself, which nobody who writes it means.
            raise cursor.error("** crosses terms here, and does not square a column; write I(x ** 2) or poly(x, 2)")
        if cursor.next.kind != "number" or not cursor.next.text.isdigit() or not 0 < float(cursor.next.text) < 1e6:
            raise cursor.unexpected("a whole number from 1 up", "for a power of a column write I(x ** 0.5)")
        return self._multiplier.power(items, int(float(cursor.advance().text)))

    def _atom(self) -> Items:
        cursor = self._cursor
        if cursor.is_followed_by("("):
            call = parse_call(cursor)
            return collect([call if call.function == "offset" else self._term(call)])
        if cursor.next.kind in ("name", "quoted"):
            return collect([self._term(Name(cursor.advance().text))])
        if cursor.next.kind == "number":
            if cursor.next.text not in ("0", "1"):
                raise cursor.error("only 0 and 1 can be terms; put arithmetic in I(…), and such a name in backquotes")
            return collect([INTERCEPT if cursor.advance().text == "1" else None])
        if cursor.accept("."):
            self.has_dot = True
            return self._multiplier.interact(collect([INTERCEPT]), collect(self._term(Name(n)) for n in self._others))
        if not cursor.accept("("):
            raise cursor.unexpected("a term")
        with cursor.nested():
            return self._brackets()

    def _term(self, expression: Expression) -> Term:
        name = label(expression)
        if not columns_of(expression):
            raise self._cursor.error(f"the term {name} uses no column; remove it")
        if str(self.variables.setdefault(name, expression)) != str(expression):
            raise self._cursor.error(f"{name} is both a column and a calculation; rename the column")
        return (name,)

    def _brackets(self) -> Items:
        items = self.sum({})
        if bar := self._cursor.accept("|", "||"):
            items = self._group_terms(items, correlated=bar == "|")
        self._cursor.expect(")")
        return items

    def _group_terms(self, written: Items, correlated: bool) -> Items:
        effects = collect([INTERCEPT])
        terms.add(effects, written)
        effects.pop(None, None)
        start = self._cursor.next
        groupings = terms.plain_terms(self.sum({}))
        if not terms.plain_terms(effects):
            raise self._cursor.error("this grouping term has no effects; write (1 | group) or (0 + x | group)", start)
        if not groupings or not all(groupings):
            raise self._cursor.error("a column that labels the groups must follow the |", start)
        ordered = terms.in_order(effects)
        if len(ordered) > terms.MAX_EFFECTS:
            raise self._cursor.error(f"a group can have at most {terms.MAX_EFFECTS} effects; give it fewer", start)
        return collect(GroupTerm(tuple(map(self._key, keys)), ordered, correlated) for keys in groupings)

    def _key(self, name: str) -> str:
        match self.variables[name]:
            case Name(column) | Call("C", Name(column)):
                return column
        raise self._cursor.error(f"cannot group by {name}; compute the labels as a column")
