"""Log densities and log tails that keep their accuracy for huge parameters and far tails.

Densities use the saddle-point form of Loader (2000), "Fast and accurate computation of binomial
probabilities", which never subtracts large log-gamma values. Where a law is on (0, 1), both x and
y = 1 − x are passed, so that the smaller keeps its digits. All arguments broadcast.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from foretell.arrays import Floats

LOG_ROOT_TAU = 0.5 * float(np.log(2 * np.pi))
# Below this a probability is about to underflow, and a continued fraction takes over.
_REMOTE = 1e-250
_MOST_TERMS = 2000

_quiet = np.errstate(all="ignore")


def _arrays(*values: ArrayLike) -> tuple[Floats, ...]:
    return np.broadcast_arrays(*(np.asarray(value, dtype=np.float64) for value in values))


@_quiet
def stirling_error(x: Floats) -> Floats:
    """Return log Γ(x + 1) less Stirling's approximation to it."""
    r = 1 / (x * x)
    series = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r * (1 / 1188 - r * 691 / 360360))))) / x
    return np.where(x > 10, series, special.gammaln(x + 1) - (x + 0.5) * np.log(x) + x - LOG_ROOT_TAU)


@_quiet
def deviance(x: Floats, mean: Floats) -> Floats:
    """Return x log(x / mean) + mean − x, without cancellation where the two are close."""
    v = (x - mean) / (x + mean)
    w = v * v
    series = 1 / 3 + w * (1 / 5 + w * (1 / 7 + w * (1 / 9 + w * (1 / 11 + w * (1 / 13 + w / 15)))))
    ratio = np.log(x / mean)
    ratio = np.where(np.isfinite(ratio), ratio, np.log(x) - np.log(mean))
    far = np.where((x == 0) | (mean == np.inf), mean + x, x * ratio + mean - x)
    return np.where(w < 0.01, (x - mean) * v + 2 * x * v * w * series, far)


@_quiet
def log_poisson(k: Floats, mean: Floats) -> Floats:
    """Return log(meanᵏ exp(−mean) / k!), for any real k ≥ 0."""
    return -deviance(k, mean) - np.where(k == 0, 0.0, stirling_error(k) + 0.5 * np.log(k) + LOG_ROOT_TAU)


@_quiet
def log_binomial(k: Floats, j: Floats, p: Floats, q: Floats) -> Floats:
    """Return the log probability of k successes and j failures, for any real k, j ≥ 0, with q = 1 − p."""
    n = k + j
    errors = stirling_error(n) - stirling_error(k) - stirling_error(j)
    constant = np.where((k == 0) | (j == 0), 0.0, errors + 0.5 * np.log(1 / k + 1 / j) - LOG_ROOT_TAU)
    return constant - deviance(k, n * p) - deviance(j, n * q)


@_quiet
def log_negative_binomial(k: Floats, shape: Floats, mean: Floats) -> Floats:
    """Return the log probability of the count k, where the variance is mean + mean² / shape."""
    return log_binomial(shape, k, shape / (shape + mean), mean / (shape + mean)) - np.log1p(k / shape)


@_quiet
def log_gamma_density(x: Floats, shape: Floats) -> Floats:
    """Return the log density of the gamma law with rate 1."""
    return np.where(x == 0, special.xlogy(shape - 1, x), log_poisson(shape, x) + np.log(shape) - np.log(x))


@_quiet
def log_logit_beta_density(x: Floats, y: Floats, a: Floats, b: Floats) -> Floats:
    """Return log(xᵃ yᵇ / B(a, b)): the log density of the logit of a beta variable."""
    return log_binomial(a, b, x, y) - np.log(1 / a + 1 / b)


@_quiet
def log_beta_density(x: Floats, y: Floats, a: Floats, b: Floats) -> Floats:
    """Return the log density of the beta law at x."""
    edge = np.where(x == 0, special.xlogy(a - 1, x) + np.log(b), special.xlogy(b - 1, y) + np.log(a))
    return np.where((x == 0) | (y == 0), edge, log_logit_beta_density(x, y, a, b) - np.log(x) - np.log(y))


@_quiet
def log_student_density(t: Floats, df: Floats) -> Floats:
    """Return the log density of the standard Student t law."""
    half = df / 2
    constant = stirling_error(half + 0.5) - stirling_error(half) + half * np.log1p(1 / df) - 0.5 - LOG_ROOT_TAU
    return constant - (half + 0.5) * _log1p_square(t / np.sqrt(df))


def _log1p_square(x: Floats) -> Floats:
    return np.where(np.abs(x) < 1e100, np.log1p(x * x), 2 * np.log(np.abs(x)))


@_quiet
def log_student_tail(t: Floats, df: Floats) -> Floats:
    """Return log P(T > t) for the standard Student t law."""
    t, df = _arrays(t, df)
    tail = np.array(special.stdtr(df, -np.abs(t)))
    found = np.array(np.log(tail))
    far = (tail < _REMOTE) & np.isfinite(t)
    if far.any():
        size, nu = np.abs(t[far]), df[far]
        ratio = 1 / _beta_fraction(1 / (1 + size**2 / nu), 1 / (1 + nu / size**2), nu / 2, np.full_like(nu, 0.5))
        found[far] = log_student_density(size, nu) + np.log(size / 2) + np.log(ratio)
    return np.where(t < 0, np.log1p(-np.exp(found)), found)


@_quiet
def log_beta_cdf(x: Floats, y: Floats, a: Floats, b: Floats) -> Floats:
    """Return log Iₓ(a, b). For the upper tail, swap x with y and a with b."""
    x, y, a, b = _arrays(x, y, a, b)
    # Rounding x costs a relative error of about b ε / y, which matters only close to 1.
    near_one = y < 0.01
    p = np.array(special.betainc(a, b, np.where(near_one, 0.0, x)))
    p[near_one] = special.betaincc(b[near_one], a[near_one], y[near_one])
    found = np.array(np.log(p))
    far = (p < _REMOTE) & (x > 0) & (b > 0)
    if far.any():
        remote = x[far], y[far], a[far], b[far]
        found[far] = log_logit_beta_density(*remote) - np.log(_beta_fraction(*remote))
    return found


def _beta_fraction(x: Floats, y: Floats, a: Floats, b: Floats) -> Floats:
    """Return xᵃ yᵇ / (B(a, b) Iₓ(a, b)) below the mean, by the fraction of DiDonato and Morris (1992)."""
    lead = a * y - b * x + 1

    def term(m: int) -> tuple[Floats, Floats]:
        width = a + 2 * m - 1
        shared = m * (b - m) * x / width
        numerator = (a + m - 1) * ((a + b + m - 1) * x / width) * shared
        return numerator, m + shared + (a + m) * (lead + m * (1 + y)) / (width + 2)

    return _continued_fraction(a * lead / (a + 1), term)


@_quiet
def log_gamma_tail(shape: Floats, x: Floats, *, upper: bool) -> Floats:
    """Return log P(X ≤ x), or log P(X > x) if `upper`, for the gamma law with rate 1."""
    shape, x = _arrays(shape, x)
    p = (special.gammaincc if upper else special.gammainc)(shape, x)
    found = np.array(np.log(p))
    remote = (p < _REMOTE) & (x > 0) & (x < np.inf)
    # Beyond four standard deviations below a large shape, SciPy cuts its series short.
    below = (remote & (not upper)) | ((shape > 1e4) & (x > 0) & (x < shape - 4 * np.sqrt(shape)))
    if below.any():
        a, z = shape[below], x[below]
        fraction = _continued_fraction(a - z, lambda m: (m * z, a - z + m))
        lower = log_poisson(a, z) + np.log(a / fraction)
        found[below] = np.log1p(-np.exp(lower)) if upper else lower
    if upper and remote.any():
        a, z = shape[remote], x[remote]
        fraction = _continued_fraction(z - a + 1, lambda m: (m * (a - m), z - a + 2 * m + 1))
        found[remote] = log_poisson(a, z) + np.log(a) - np.log(fraction)
    return found


def _continued_fraction(first: Floats, term: Callable[[int], tuple[Floats, Floats]]) -> Floats:
    """Return first + a₁ / (b₁ + a₂ / (b₂ + …)) by Lentz's method, where `term(m)` is (aₘ, bₘ)."""
    value, forward, backward = first, first, np.zeros_like(first)
    going = np.ones(first.shape, dtype=bool)
    for m in range(1, _MOST_TERMS):
        numerator, denominator = term(m)
        backward = 1 / (denominator + numerator * backward)
        forward = denominator + numerator / forward
        change = forward * backward
        value = np.where(going, value * change, value)
        going &= np.abs(change - 1) > 1e-15
        if not going.any():
            break
    return value
