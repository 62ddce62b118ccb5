"""Markov chains from nutpie, for a plain function that gives a log density and its gradient."""

from collections.abc import Callable
from importlib.util import find_spec
from itertools import count
from typing import Any

import numpy as np

from foretell.arrays import Floats
from foretell.errors import InputError
from foretell.inference.sampling import replicate_error

_CHAINS, _TUNING, _BATCHES = 4, 400, 5
# Beyond this many gradients every step is made to diverge, which ends the run quickly and the same way each time.
_MOST_GRADIENTS = 600_000
_SEED = 20270105


def is_available() -> bool:
    """Whether nutpie is installed."""
    return find_spec("nutpie") is not None


def run_chains(
    model: Callable[[Floats], tuple[float, Floats]], start: Floats, share: float, is_asked_for: bool
) -> tuple[Floats, float, str]:
    """Return the draws, one chain after another; their error in a predictive cdf; and the evidence for it."""
    if not is_available():
        raise InputError(
            "method 'nuts' needs nutpie: install foretell with its extra [mcmc], on Python 3.14, or use 'importance'"
        )
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    calls, most = count(), _MOST_GRADIENTS // (1 if is_asked_for else 4)
    # With few parameters each carries more of a prediction's uncertainty, and draws are cheaper too.
    length = 2500 if len(start) < 10 else 1500

    def log_density(position: Floats) -> tuple[float, Floats]:
        if next(calls) > most:
            return -1e6 * (1 + float(position @ position)), np.zeros(len(start))
        with np.errstate(all="ignore"):
            value, gradient = model(position)
        return (value, gradient) if np.isfinite(value + gradient.sum()) else (-np.inf, np.zeros(len(start)))

    def expander(*_: Any) -> Callable[[Floats], dict[str, Floats]]:
        return lambda position: {"position": position.copy()}

    def first_point(seed: int) -> Floats:
        return start + np.random.default_rng(seed).uniform(-0.3, 0.3, len(start))

    size = len(start)
    compiled = from_pyfunc(
        size,
        lambda: log_density,
        expander,
        [np.dtype(float)],
        [(size,)],
        ["position"],
        make_initial_point_fn=first_point,
    )
    # The density is Python, so more cores would only queue for the interpreter.
    trace = nutpie.sample(
        compiled,
        draws=length,
        tune=_TUNING,
        chains=_CHAINS,
        cores=1,
        seed=_SEED,
        progress_bar=False,
        target_accept=0.85,
    )
    draws = np.asarray(trace.posterior["position"]).reshape(-1, size)
    divergent = int(np.sum(np.asarray(trace.sample_stats["diverging"])))
    weights = np.full(len(draws), 1 / len(draws))
    # Four chains give a noisy estimate, so they count only where they disagree far more than their parts do.
    spread = max(replicate_error(draws, weights, _CHAINS * _BATCHES), replicate_error(draws, weights, _CHAINS) / 2)
    # A divergence marks a region that the chains could not enter, which may hold several times its share.
    error = spread * min(max(share, 0.3), 0.7) + 3 * divergent / len(draws)
    if next(calls) > most:
        return draws, 1.0, f"the sampler was stopped after {most:,} gradients"
    return draws, error, f"{_CHAINS} chains of {length:,} draws, {divergent:,} divergent"
