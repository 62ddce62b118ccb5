"""Laws for the parameters that need no inference: the priors themselves, and single values."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy import special

from foretell.arrays import Floats
from foretell.distributions.arguments import numbers
from foretell.distributions.regression.rules import lattice
from foretell.errors import InputError
from foretell.families.base import Limits
from foretell.inference.batches import take
from foretell.inference.hyper.space import Hyper, Space
from foretell.inference.linalg import cholesky
from foretell.inference.normal.state import Lead, State
from foretell.inference.posterior import Posterior, tabulate
from foretell.inference.setup import Setup
from foretell.priors.coefficients import Priors


def space_of(setup: Setup, priors: Priors, limits: Limits | None = None) -> Space:
    """The hyperparameters of one group's `priors`."""
    return Space(setup.family, setup.design.factors, setup.effect_bases, priors.hyper, limits or {})


def from_priors(setup: Setup, priors: Priors, group: int) -> Posterior:
    """The prior as a `Posterior`, to which every group is unseen. A Student t is a normal of unknown scale."""
    priors = take(priors, slice(group, group + 1))
    space, prior = space_of(setup, priors), take(priors.coefficients, 0)
    axes = len(space.axes) + int(prior.heavy.sum())
    cube = lattice(257 if setup.layout.columns < 100 else 61, axes) if axes else np.zeros((1, 0))
    points = np.empty((len(cube), len(space.axes)))
    for at, axis in enumerate(space.axes.values()):
        points[:, at] = axis.prior_points(cube[:, at])
    centre, root = prior.normal_form()
    stretch, half = np.ones((len(cube), 1, len(centre))), prior.df[prior.heavy] / 2
    stretch[:, 0, prior.heavy] = np.sqrt(half / special.gammaincinv(half, cube[:, len(space.axes) :]))
    hyper, weights = space.at(points), np.full(len(cube), 1 / len(cube))
    layout = replace(setup.layout, levels=(0,) * len(setup.layout.levels))
    state, reported = State(np.tile(centre, (len(cube), 1)), root * stretch), space.report(hyper)
    return Posterior(setup.family_name, layout, weights, hyper, state, reported, tabulate(reported, weights))


def plugged_in(setup: Setup, posterior_of: Callable[[int], Posterior], at: Any) -> Callable[[int], Posterior]:
    """For each group, its posterior's mean as a single point, with the values in `at` put in."""
    allowed = [*setup.design.names, *setup.family.own()]
    if at is not None and (not isinstance(at, Mapping) or any(name not in allowed for name in at)):
        raise InputError(f"at must map parameters to known values; this model takes {', '.join(allowed[:20])}")
    values = {name: numbers(value, f"at[{name!r}]") for name, value in (at or {}).items()}
    for name, value in values.items():
        if value.ndim or not np.isfinite(value) or (name in setup.family.own() and value <= 0):
            raise InputError(f"at[{name!r}] is {value}; give one finite number, above zero for {name!r} if a scale")
    return cache(lambda group: _point(setup, posterior_of(group), values))


def _point(setup: Setup, posterior: Posterior, values: Mapping[str, Floats]) -> Posterior:
    def average(array: Floats) -> Floats:
        return np.tensordot(posterior.weights, array, 1)[None]

    coordinates, p = setup.coordinates, posterior.layout.columns
    mean, lead = average(posterior.state.mean), posterior.state.lead
    to_raw = coordinates.to_raw[coordinates.free]
    raw = to_raw @ mean[0, :p] + coordinates.raw_origin[coordinates.free]
    if any(name in values for name in coordinates.names):
        wanted = [values.get(name, value) for name, value in zip(coordinates.names, raw, strict=True)]
        mean[0, :p] += np.linalg.solve(to_raw, np.array(wanted) - raw)
    own = {name: np.full((1, 1), values.get(name, average(value))) for name, value in posterior.hyper.own.items()}
    roots = tuple(cholesky(average(root @ root.mT)) for root in posterior.hyper.roots)
    state = State(mean, None, lead and Lead(average(lead.mean), np.zeros_like(lead.root[:1])))
    return replace(posterior, weights=np.ones(1), hyper=Hyper(np.zeros((1, 0)), own, roots), state=state, reported={})
