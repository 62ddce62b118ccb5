"""Learn the centres, scales, polynomials and knots that an expression needs."""

from collections.abc import Callable
from functools import partial

import numpy as np

from foretell.arrays import Floats
from foretell.errors import InputError
from foretell.formula.bases import Basis, Polynomial, Spline, Standardised
from foretell.formula.expressions import Call, Expression, walk
from foretell.formula.moments import learn_moments
from foretell.formula.passes import Learner, ask
from foretell.formula.quantiles import learn_quantiles
from foretell.formula.rows import Rows

type Values = Callable[[Rows], Floats]


def values_of(expression: Expression) -> Values:
    return partial(Rows.evaluate, expression=expression)


def learn_bases(expression: Expression, bases: dict[str, Basis]) -> Learner[None]:
    """Add to `bases` whatever `expression` needs, inner functions first."""
    for node in walk(expression):
        if isinstance(node, Call) and node.function in _LEARNERS and str(node) not in bases:
            bases[str(node)] = yield from _LEARNERS[node.function](node, values_of(node.argument))


def _standardised(call: Call, values: Values) -> Learner[Basis]:
    moments = yield from learn_moments(values)
    variance = moments.squares[0] / (moments.weight - 1 if moments.weight > 1 else moments.weight)
    return Standardised(float(moments.mean[0]), float(np.sqrt(variance) or 1) if call.function == "scale" else 1.0)


def _too_few_values(call: Call, least: int) -> InputError:
    return InputError(f"{call} needs at least {least} different values of {call.argument}; simplify or drop the term")


def _polynomial(call: Call, values: Values) -> Learner[Basis]:
    size = call.degree + 1
    if call.raw:
        return Polynomial(Standardised(0.0, 1.0), np.eye(size)[1:])
    moments = yield from learn_moments(values)
    standardise = Standardised(float(moments.mean[0]), float(moments.sd[0] or 1))

    def triangle(rows: Rows, weights: Floats) -> Floats:
        powers = np.vander(standardise(values(rows)), size, increasing=True)
        return np.linalg.qr(powers * np.sqrt(weights)[:, None], mode="r")

    r = yield from ask(triangle, lambda one, other: np.linalg.qr(np.vstack([one, other]), mode="r"))
    if len(r) < size or (np.abs(np.diag(r)) <= 1e-11 * np.linalg.norm(r, axis=0)).any():
        raise _too_few_values(call, size)
    return Polynomial(standardise, (np.linalg.inv(r) * np.sign(np.diag(r))).T[1:].copy())


def _spline(call: Call, values: Values) -> Learner[Basis]:
    inner_count = (call.df or call.degree) - call.degree
    lowest, *inner, highest = yield from learn_quantiles(values, np.linspace(0, 1, inner_count + 2))
    if lowest == highest:
        raise _too_few_values(call, 2)
    if call.knots and not lowest <= min(call.knots) <= max(call.knots) <= highest:
        raise InputError(f"{call} has a knot outside the data; keep them between {lowest:g} and {highest:g}")
    ends = call.degree + 1
    return Spline(np.array([lowest] * ends + sorted(call.knots or inner) + [highest] * ends, dtype=float), call.degree)


_LEARNERS = {"center": _standardised, "scale": _standardised, "poly": _polynomial, "bs": _spline}
