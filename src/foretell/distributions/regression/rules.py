"""Fixed points and weights for integrals over a line or a cube."""

from functools import cache

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from foretell.arrays import Floats

# Prime lattice sizes, each with a primitive root.
LATTICES = {31: 3, 61: 2, 127: 3, 257: 3, 509: 2, 1021: 10, 2039: 7, 4093: 2, 8191: 17, 16381: 2, 65537: 3}
_DESIGNED_AXES = 48


@cache
def hermite(count: int) -> tuple[Floats, Floats]:
    """Gauss–Hermite nodes and weights for an expectation over a standard normal."""
    nodes, weights = hermegauss(count)
    return nodes, weights / weights.sum()


@cache
def hermite_grid(count: int, axes: int) -> tuple[Floats, Floats]:
    """The product of `axes` Gauss–Hermite rules: points `(count ** axes, axes)` and their weights."""
    nodes, weights = hermite(count)
    index = np.indices((count,) * axes).reshape(axes, count**axes).T
    return nodes[index], weights[index].prod(axis=1)


@cache
def stretched(reach: float) -> tuple[Floats, Floats]:
    """Trapezoid nodes and widths for a peak of unit width at zero, spread by sinh to reach heavy tails too."""
    grid = np.linspace(-reach, reach, round(8 * reach) + 1)
    return 2.5 * np.sinh(grid), 2.5 * np.cosh(grid) * (grid[1] - grid[0])


@cache
def _generator(size: int, axes: int) -> list[int]:
    """Choose a rank-1 lattice axis by axis, by the fast construction of Nuyens and Cools (2006)."""
    powers = np.array([pow(LATTICES[size], exponent, size) for exponent in range(size - 1)])
    place = powers / size
    kernel = 2 * np.pi**2 * (place * place - place + 1 / 6)
    spectrum = np.fft.rfft(kernel)
    product = np.ones(size - 1)
    taken = np.zeros(size - 1, dtype=bool)
    chosen = []
    for axis in range(axes):
        errors = np.fft.irfft(spectrum * np.fft.rfft(product).conj(), size - 1)
        errors[taken] = np.inf
        # Symmetric candidates tie, and rounding must not choose between them.
        best = int(np.argmax(errors <= errors.min() + 1e-9 * product.sum()))
        taken[best % (size // 2) :: size // 2] = True
        chosen.append(int(powers[best]))
        product *= 1 + 0.3 / (1 + axis / 4) * np.roll(kernel, -best)
    return chosen


def lattice(size: int, axes: int, seed: int = 0) -> Floats:
    """Return `size` evenly spread points in the unit cube, the same on every run; `size` is a key of `LATTICES`.

    Each axis has one point in every interval of length 1 / size. Seeds give independent shifts of the lattice.
    """
    rng = np.random.default_rng(seed)
    designed = min(axes, _DESIGNED_AXES, size // 4)
    rank = np.arange(size)[:, None]
    cells = (rank * np.array(_generator(size, designed), dtype=np.intp) + rng.integers(size, size=designed)) % size
    # The tent map makes a smooth integrand periodic, which is what a lattice integrates well.
    folded = np.minimum(2 * cells, 2 * (size - cells) - 1)
    others = rng.permuted(np.broadcast_to(rank, (size, axes - designed)), axis=0)
    return (np.hstack([folded, others]) + 0.5) / size


def standardised(scores: Floats) -> Floats:
    """Give the points exactly the identity covariance, where they are enough for that."""
    if len(scores) < 3 * scores.shape[1]:
        return scores
    values, vectors = np.linalg.eigh(scores.T @ scores / len(scores))
    return scores @ (vectors / np.sqrt(values) @ vectors.T)
