"""Compare two distributions, keeping their dependence where both come from one model."""

from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike

from foretell.arrays import Floats, Ints
from foretell.distributions.arguments import Values, common_shape, numbers, refuse, result
from foretell.distributions.base import Distribution, quiet
from foretell.distributions.beta import Beta
from foretell.distributions.beta_binomial import BetaBinomialLaw
from foretell.distributions.beta_prime import BetaPrime
from foretell.distributions.beta_race import log_beta_below
from foretell.distributions.closed import ClosedForm
from foretell.distributions.contrast_law import Contrast, Pair
from foretell.distributions.gamma import Gamma
from foretell.distributions.lineage import Lineage, are_independent, rows_of, sampler, trace
from foretell.distributions.normal import Normal
from foretell.distributions.piled import PiledBetas, PiledGammas
from foretell.distributions.point_mass import PointMass
from foretell.distributions.regression.totals import Total
from foretell.distributions.rescaled import Rescaled
from foretell.distributions.sampled import RowSampler, draw_blocks, sampled_law
from foretell.distributions.transformed import Transformed
from foretell.distributions.views import OnlyRow, plain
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
        discrete = _is_whole(sides.a) and _is_whole(sides.b)
        return sides.dressed(sampled_law(sides.sampler(np.subtract), sides.count, discrete, sides.width), np.subtract)
    return sides.dressed(_exact_difference(pair), np.subtract)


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
        return sides.dressed(sampled_law(sides.sampler(np.divide), sides.count, False, sides.width), np.divide)
    return sides.dressed(_exact_ratio(pair), np.divide)


class _Sides:
    """Two distributions, lined up row by row."""

    def __init__(self, a: Distribution | ArrayLike, b: Distribution | ArrayLike) -> None:
        self.a, self.b = _as_law(a, "a"), _as_law(b, "b")
        self.shape = common_shape(a=self.a.shape, b=self.b.shape)
        self.count = self.shape[0] if self.shape else 1
        if not self.count:
            raise InputError("there are no rows to compare; predict at least one")
        self._rows = np.arange(self.count)
        self._nested = _share_terms(self.a, self.b, self._rows)
        lineages = self._traced(self._rows)
        leaves = [leaf for side in lineages for leaf in side.leaves]
        self.width = max(sum(leaf.positions.size for leaf in leaves) // (2 * self.count), 1)
        self._independent = are_independent(*lineages)
        self._stepped = all(leaf.root.discrete or isinstance(leaf.root, PointMass) for leaf in leaves)

    def _opens(self, total: Distribution) -> bool:
        # A conjugate model draws its totals directly; any other draws their terms.
        return self._nested or isinstance(total.marginal if isinstance(total, OnlyRow) else total, Total)

    def _traced(self, rows: Ints) -> tuple[Lineage, Lineage]:
        return trace(self.a, rows, self._opens), trace(self.b, rows, self._opens)

    def pair(self) -> Pair | None:
        """Return the two laws with the first given the second, or None if they are better compared by draws."""
        a, b = (law._take(rows_of(law, self._rows)) for law in (self.a, self.b))
        lineages = [trace(law, self._rows, lambda _: False) for law in (self.a, self.b)]
        if self._independent:
            # Quadrature over a law that needs quadrature itself would take minutes.
            is_slow = any(map(_is_integral, (a, b))) and not any(isinstance(law, PointMass) for law in (a, b))
            same = np.zeros(self.count, dtype=bool)
            return None if is_slow else Pair(a, b, lambda _, chosen: a._take(chosen), same, self._stepped)
        if self._nested or any(side.rebuild is not next for side in lineages):
            return None
        first, second = (side.leaves[0] for side in lineages)
        same = (first.positions == second.positions) & (first.root is second.root)
        apart = same.all() or (isinstance(first.root, ClosedForm) and first.root is second.root)
        given = (lambda _, chosen: a._take(chosen)) if apart else first.law._given(second.law)
        return given and Pair(a, b, given, same, self._stepped)

    def sampler(self, combine: np.ufunc) -> RowSampler:
        """Return a source of draws of `combine(A, B)`."""
        return lambda rows: sampler(Lineage.combined(*self._traced(rows), combine))

    def dressed(self, law: Distribution, combine: np.ufunc) -> Distribution:
        """Return the result in the shape, and with the labels, of the arguments, which it remembers."""
        key = next(
            (side.key for side in (self.a, self.b) if self.shape and side.shape == self.shape and side.key), None
        )
        law = (law if self.shape else law._only_row()).labelled(self.a._frames or self.b._frames, key)
        return law._with(_compared=(self.a, self.b, combine), _stepped=self._stepped)


def _share_terms(a: Distribution, b: Distribution, rows: Ints) -> bool:
    """Return whether a row reaches the sides by two ways, such as on its own and within a total."""
    reached: dict[int, list[Ints]] = defaultdict(list)
    totals: dict[int, list[Ints]] = defaultdict(list)
    sources: dict[int, Distribution] = {}

    def note(total: Distribution) -> bool:
        sources[id(total.marginal if isinstance(total, OnlyRow) else total)] = total
        return False

    for root, positions in (leaf for side in (a, b) for leaf in trace(side, rows, note).leaves):
        totals[id(root)].append(positions)
        sources.setdefault(id(root), root)
    for key, used in totals.items():
        leaves = trace(sources[key], np.unique(np.concatenate(used)), lambda _: True).leaves
        for root, positions in leaves:
            reached[id(root)].append(np.unique(positions))
    return any(np.bincount(np.concatenate(ways)).max() > 1 for ways in reached.values())


def _is_integral(law: Distribution) -> bool:
    if isinstance(law := plain(law), Rescaled | Transformed):
        return _is_integral(law.base)
    return isinstance(law, Contrast)


def _is_whole(law: Distribution) -> bool:
    return law.discrete or (isinstance(law, PointMass) and not (law._mean() % 1 > 0).any())


def _as_law(side: Distribution | ArrayLike, name: str) -> Distribution:
    if isinstance(side, Distribution):
        return side
    if hasattr(side, "predict"):
        raise InputError(f"{name} is a model; compare its parameter(...) or its predict(...)")
    values = numbers(side, name)
    if values.ndim > 1:
        raise InputError(f"{name} has shape {values.shape}; give a Distribution, a number, or one number for each row")
    return PointMass(values)


def _gamma_ratio(top: Gamma, bottom: Gamma) -> BetaPrime:
    (top_shape, top_rate), (bottom_shape, bottom_rate) = top.parameters, bottom.parameters
    return BetaPrime(top_shape, bottom_shape, bottom_rate / top_rate)


def _contrast(pair: Pair, divide: bool) -> Contrast:
    a, b, kind = plain(pair.a), plain(pair.b), Contrast
    if pair.independent and isinstance(a, Beta) and isinstance(b, Beta):
        kind = PiledBetas if any(np.any(shape < 1) for shape in (*a.parameters, *b.parameters)) else kind
    elif pair.independent and isinstance(a, Gamma) and isinstance(b, Gamma) and not divide:
        kind = PiledGammas if any(np.any(law.parameters[0] < 0.1) for law in (a, b)) else kind
    return kind(pair, np.arange(pair.same.size), divide)


def _exact_ratio(pair: Pair) -> Distribution:
    a, b = plain(pair.a), plain(pair.b)
    if isinstance(b, PointMass):
        return Rescaled(pair.a, b._mean(), np.zeros(()), False, pair.stepped)
    if pair.independent and not pair.same.any() and isinstance(a, Gamma) and isinstance(b, Gamma):
        return _gamma_ratio(a, b)
    return _contrast(pair, divide=True)


def _exact_difference(pair: Pair) -> Distribution:
    rows, a, b = np.arange(pair.same.size), plain(pair.a), plain(pair.b)
    for law, known, sign in ((pair.a, b, 1.0), (pair.b, a, -1.0)):
        if isinstance(known, PointMass):
            is_count = law.discrete and _is_whole(known)
            return Rescaled(law, np.array(sign), -sign * known._mean(), is_count, pair.stepped)
    if isinstance(a, Normal) and isinstance(b, Normal) and not pair.same.any():
        # Jointly normal: the mean of A given B is a straight line in B.
        centre, shifted = (pair.given(value[None], rows) for value in (b.mean(), b.mean() + b.std()))
        sd = np.hypot(shifted.mean() - centre.mean() - b.std(), centre.std())
        return Normal(pair.a.mean() - b.mean(), sd.reshape(rows.shape))
    return _contrast(pair, divide=False)


def _exact_chance(pair: Pair) -> Floats:
    a, b = plain(pair.a), plain(pair.b)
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
