"""Compare two distributions, keeping their dependence where both come from one model."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats, Ints
from foretell.distributions.arguments import Values, common_shape, numbers, refuse, result
from foretell.distributions.base import Distribution, JointSampler, quiet
from foretell.distributions.beta import Beta
from foretell.distributions.beta_binomial import BetaBinomialLaw
from foretell.distributions.beta_prime import BetaPrime
from foretell.distributions.beta_race import log_beta_below
from foretell.distributions.closed import ClosedForm
from foretell.distributions.contrast_law import Contrast, Pair
from foretell.distributions.gamma import Gamma
from foretell.distributions.lineage import Lineage, joint_sampler, overlap, trace
from foretell.distributions.normal import Normal
from foretell.distributions.point_mass import PointMass
from foretell.distributions.sampled import RowSampler, draw_blocks, sampled_law
from foretell.distributions.views import View
from foretell.errors import InputError


@quiet
def prob_greater(a: Distribution | ArrayLike, b: Distribution | ArrayLike) -> Values:
    """Return P(A > B) for each row. Either side may be a plain number.

    >>> import foretell as ft
    >>> old, new = ft.BetaBinomial(1, 1).update(40, trials=500), ft.BetaBinomial(1, 1).update(55, trials=500)
    >>> round(prob_greater(new.parameter(), old.parameter()), 3)
    0.946
    """
    sides = _Sides(a, b)
    if (pair := sides.pair()) is None:
        blocks = draw_blocks(sides.sampler(np.subtract), sides.count, sides.width)
        found = np.concatenate([np.heaviside(draws, 0.0).mean(axis=0) for draws in blocks])
    else:
        found = np.where(pair.same, 0.0, _exact_chance(pair))
    return result(found.reshape(sides.shape), sides.shape)


@quiet
def difference(a: Distribution | ArrayLike, b: Distribution | ArrayLike) -> Distribution:
    """Return the law of A − B.

    >>> import foretell as ft
    >>> difference(ft.prior("normal(5, 3)"), ft.prior("normal(1, 4)"))
    normal(4, 5)
    """
    sides = _Sides(a, b)
    if (pair := sides.pair()) is None:
        discrete = sides.a.discrete and sides.b.discrete
        return sides.dressed(sampled_law(sides.sampler(np.subtract), sides.count, discrete, sides.width))
    return sides.dressed(_exact_difference(pair))


@quiet
def ratio(a: Distribution | ArrayLike, b: Distribution | ArrayLike) -> Distribution:
    """Return the law of A / B.

    >>> import foretell as ft
    >>> old, new = ft.BetaBinomial(1, 1).update(40, trials=500), ft.BetaBinomial(1, 1).update(55, trials=500)
    >>> [round(end, 2) for end in ratio(new.parameter(), old.parameter()).interval()]
    [0.93, 2.02]
    """
    sides = _Sides(a, b)
    if sides.b.discrete or isinstance(sides.b, PointMass):
        zero = np.asarray(sides.b.cdf(0.0) - sides.b.cdf(-np.finfo(float).tiny))
        cure = "a ratio needs a denominator that is not zero, so compare parameters or means, or use difference"
        refuse(zero > 1e-6, zero, "the probability that b is 0", cure)
    if (pair := sides.pair()) is None:
        return sides.dressed(sampled_law(sides.sampler(np.divide), sides.count, False, sides.width))
    top, bottom = _plain(pair.a), _plain(pair.b)
    if pair.independent and not pair.same.any() and isinstance(top, Gamma) and isinstance(bottom, Gamma):
        return sides.dressed(_gamma_ratio(top, bottom))
    return sides.dressed(Contrast(pair, np.arange(sides.count), divide=True))


class _Sides:
    """Two distributions, lined up row by row."""

    def __init__(self, a: Distribution | ArrayLike, b: Distribution | ArrayLike) -> None:
        self.a, self.b = _as_law(a, "a"), _as_law(b, "b")
        self.shape = common_shape(a=self.a.shape, b=self.b.shape)
        self.count = self.shape[0] if self.shape else 1
        if not self.count:
            raise InputError("there are no rows to compare; predict at least one")
        everything = np.arange(self.count)
        shallow, deep = self._traced(everything, False), self._traced(everything, True)
        # Such as a row and the total that holds it: only draws of the rows underneath show how they depend.
        self._nested = overlap(*deep) and shallow[0].root is not shallow[1].root
        self._lineages = deep if self._nested else shallow
        self.width = max(side.positions.size for side in self._lineages) // self.count
        self._independent = joint_sampler(*self._lineages) is None

    def _traced(self, rows: Ints, through_totals: bool) -> tuple[Lineage, Lineage]:
        a, b = (trace(law, _rows_of(law, rows), through_totals=through_totals) for law in (self.a, self.b))
        return a, b

    def pair(self) -> Pair | None:
        """Return the two laws with the first given the second, or None if only draws can show their dependence."""
        rows, (first, second) = np.arange(self.count), self._lineages
        a, b = (law._take(_rows_of(law, rows)) for law in (self.a, self.b))
        if self._independent:
            return Pair(a, b, lambda _, chosen: a._take(chosen), np.zeros(self.count, dtype=bool))
        if first.rebuild or second.rebuild:
            return None
        same = (first.positions == second.positions) & (first.root is second.root)
        apart = same.all() or (isinstance(first.root, ClosedForm) and first.root is second.root)
        given = (lambda _, chosen: a._take(chosen)) if apart else first.law._given(second.law)
        return given and Pair(a, b, given, same)

    def sampler(self, combine: Callable[[Floats, Floats], Floats]) -> RowSampler:
        """Return a source of draws of `combine(A, B)`."""

        def for_rows(rows: Ints) -> Callable[[int, np.random.Generator], Floats]:
            draw = joint_sampler(*self._traced(rows, self._nested)) or self._apart(rows)
            return lambda size, rng: combine(*draw(size, rng))

        return for_rows

    def _apart(self, rows: Ints) -> JointSampler:
        a, b = (law._take(_rows_of(law, rows)) for law in (self.a, self.b))
        return lambda size, rng: (a._rvs(size, rng), b._rvs(size, rng))

    def dressed(self, law: Distribution) -> Distribution:
        """Return the result in the shape, and with the labels, of the arguments."""
        key = next(
            (side.key for side in (self.a, self.b) if self.shape and side.shape == self.shape and side.key), None
        )
        return (law if self.shape else law._only_row()).labelled(self.a._frames or self.b._frames, key)


def _as_law(side: Distribution | ArrayLike, name: str) -> Distribution:
    if isinstance(side, Distribution):
        return side
    if hasattr(side, "predict"):
        raise InputError(f"{name} is a model; compare its parameter(...) or its predict(...)")
    values = numbers(side, name)
    if values.ndim > 1:
        raise InputError(f"{name} has shape {values.shape}; give a Distribution, a number, or one number for each row")
    return PointMass(values)


def _rows_of(law: Distribution, rows: Ints) -> Ints:
    return rows if law.shape > (1,) else np.zeros_like(rows)


def _plain(law: Distribution) -> Distribution:
    return law.marginal if isinstance(law, View) else law


def _gamma_ratio(top: Gamma, bottom: Gamma) -> BetaPrime:
    (top_shape, top_rate), (bottom_shape, bottom_rate) = top.parameters, bottom.parameters
    return BetaPrime(top_shape, bottom_shape, bottom_rate / top_rate)


def _exact_difference(pair: Pair) -> Distribution:
    rows, b = np.arange(pair.same.size), _plain(pair.b)
    if isinstance(_plain(pair.a), Normal) and isinstance(b, Normal) and not pair.same.any():
        # Jointly normal: the mean of A given B is a straight line in B.
        centre, shifted = (pair.given(value[None], rows) for value in (b.mean(), b.mean() + b.std()))
        sd = np.hypot(shifted.mean() - centre.mean() - b.std(), centre.std())
        return Normal(pair.a.mean() - b.mean(), sd.reshape(rows.shape))
    return Contrast(pair, rows, divide=False)


def _exact_chance(pair: Pair) -> Floats:
    a, b = _plain(pair.a), _plain(pair.b)
    if isinstance(b, PointMass):
        return a.sf(b.mean())
    if pair.independent and isinstance(a, Gamma) and isinstance(b, Gamma):
        return _gamma_ratio(a, b).sf(1.0)
    if pair.independent and isinstance(a, Beta) and isinstance(b, Beta):
        shapes = np.array(np.broadcast_arrays(*b.parameters, *a.parameters))
        if (shapes[2:] % 1 == 0).all():
            # With whole shapes, A is an order statistic of uniform variables, and the answer is a finite sum.
            return BetaBinomialLaw(shapes[2] + shapes[3] - 1, shapes[0], shapes[1]).cdf(shapes[2] - 1)
        return np.minimum(np.exp(log_beta_below(*shapes)), 1.0)
    return _exact_difference(pair).sf(0.0)
