"""A posterior under slightly different priors, without the rows: multiply it by the ratio of the priors."""

from dataclasses import replace

import numpy as np

from foretell.arrays import Floats
from foretell.inference.batches import take
from foretell.inference.known import space_of
from foretell.inference.normal.state import State
from foretell.inference.posterior import Posterior
from foretell.inference.sampling import normalised
from foretell.inference.setup import Setup
from foretell.priors.coefficients import CoefficientPrior, Priors

# In nats. The posterior then moves by a fifth of an sd at most, where its nodes and sites still hold.
_SLIGHT = 0.02


def tilted(setup: Setup, posterior: Posterior, old: Priors, new: Priors) -> Posterior | None:
    """One group's posterior with its priors rescaled, for predictions only; None unless the change is slight."""
    before, after = take(old.coefficients, 0), take(new.coefficients, 0)
    changed = before.scale != after.scale
    if before.heavy[changed].any() or any(law.law == "uniform" for law in old.hyper.values()):
        return None
    state, logs, distances = (
        posterior.state,
        _log_prior(setup, posterior, new) - _log_prior(setup, posterior, old),
        np.zeros(()),
    )
    if changed.any():
        rescaled = replace(take(before, changed), scale=after.scale[changed])
        state, gains, moved = _with_precision(state, rescaled, rescaled.scale**-2.0 - before.scale[changed] ** -2.0)
        logs, distances = logs + gains, posterior.weights @ moved
    weights = normalised(np.log(posterior.weights) + logs)
    is_slight = distances + ((weights - posterior.weights) ** 2 / posterior.weights).sum() / 2 < _SLIGHT
    return replace(posterior, weights=weights, state=state) if is_slight and np.isfinite(logs).all() else None


def _log_prior(setup: Setup, posterior: Posterior, priors: Priors) -> Floats:
    """The hyperparameters' at each node. An own parameter is placed anew, since the fit gave it limits."""
    space, points = space_of(setup, priors), posterior.hyper.points.copy()
    for at, (name, axis) in enumerate(space.axes.items()):
        if name in posterior.hyper.own:
            points[:, at] = axis.link.eta(posterior.hyper.own[name][:, 0])
    return space.log_prior(points)


def _with_precision(state: State, prior: CoefficientPrior, extra: Floats) -> tuple[State, Floats, Floats]:
    """Add `extra` precision to these priors. Returns the state, and each node's log gain and how far it moved."""
    p = prior.rows.shape[1]
    gap = state.mean[:, :p] @ prior.rows.T - prior.location
    gains = -(gap**2) @ extra / 2
    if state.root is None:
        return state, gains, np.zeros(len(gains))
    # In orthonormal `directions` of the standard errors, the added precision is diagonal.
    basis, triangle = np.linalg.qr((prior.rows @ state.root[:, :p]).mT)
    added, turn = np.linalg.eigh(triangle * extra @ triangle.mT)
    directions, pull = basis @ turn, -np.vecmat(np.matvec(triangle, extra * gap), turn)
    spread = state.root @ directions
    step = np.matvec(spread, pull / (1 + added))
    root = state.root + spread * ((1 + added) ** -0.5 - 1)[:, None] @ directions.mT
    lead = state.lead
    if lead is not None and lead.coupling is not None:
        lead = replace(lead, mean=lead.mean - lead.coupling.times(step[..., None])[..., 0])
    gains += (pull**2 / (1 + added) - np.log1p(added)).sum(axis=1) / 2
    return State(state.mean + step, root, lead), gains, (pull**2 / 2 + added**2 / 4).sum(axis=1)
