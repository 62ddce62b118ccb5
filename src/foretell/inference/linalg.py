"""Linear algebra on stacks of matrices, from thousands of 1 × 1 blocks to one large one."""

from importlib.util import find_spec

import numpy as np

from foretell.arrays import Floats

# From this size up, LAPACK's triangular routines repay a loop over the stack and SciPy's import.
_LARGE = 96
# From this size up and below this share of nonzero entries, a sparse factorisation is the faster.
_MAYBE_SPARSE, _SPARSE = 1200, 0.01


def cholesky(matrices: Floats) -> Floats:
    """Lower Cholesky factors. A matrix that is not positive definite gets the sizes of its eigenvalues."""
    if matrices.shape[-1] == 1:
        return np.sqrt(np.abs(matrices) + 1e-300)
    try:
        # LAPACK wants columns in runs, so the transpose spares a slow copy.
        return (
            np.linalg.cholesky(matrices.mT, upper=True).mT
            if matrices.shape[-1] >= _LARGE
            else np.linalg.cholesky(matrices)
        )
    except np.linalg.LinAlgError:
        scale = np.sqrt(np.abs(diagonal(matrices)) + 1e-300)[..., None]
        values, vectors = np.linalg.eigh(np.nan_to_num(matrices / scale / scale.mT))
        values = np.maximum(np.abs(values), 1e-13 * np.abs(values).max(axis=-1, keepdims=True, initial=1.0))
        return scale * np.linalg.cholesky(vectors * values[..., None, :] @ vectors.mT)


def inverse_root(factors: Floats) -> Floats:
    """Upper triangular R with R Rᵀ = (L Lᵀ)⁻¹, for lower triangular L."""
    if factors.shape[-1] == 1:
        return 1 / factors
    if factors.shape[-1] < _LARGE or factors.ndim > 3:
        return np.linalg.inv(factors.mT)
    from scipy.linalg.lapack import dtrtri

    return np.stack([dtrtri(factor, lower=1)[0].T for factor in factors])


def covariance_root(precisions: Floats) -> Floats:
    """Upper triangular R with R Rᵀ the inverse of each precision."""
    return inverse_root(cholesky(precisions))


def _solve(factors: Floats, vectors: Floats) -> Floats:
    """(L Lᵀ)⁻¹ v for each lower triangular L and vector v."""
    if factors.shape[-1] < _LARGE:
        root = inverse_root(factors)
        return np.matvec(root, np.vecmat(vectors, root))
    from scipy.linalg.lapack import dpotrs

    return np.stack([dpotrs(factor, vector, lower=1)[0] for factor, vector in zip(factors, vectors, strict=True)])


def newton(hessians: Floats, gradients: Floats) -> tuple[Floats, Floats]:
    """Each H⁻¹ g, and half the log determinant of each H."""
    if hessians.shape[-1] >= _MAYBE_SPARSE and find_spec("qdldl"):
        found = [_sparse_newton(hessian, gradient) for hessian, gradient in zip(hessians, gradients, strict=True)]
        if all(half_log > -np.inf for _, half_log in found):
            return np.stack([step for step, _ in found]), np.array([half_log for _, half_log in found])
    factors = cholesky(hessians)
    return _solve(factors, gradients), log_volume(factors)


def _sparse_newton(hessian: Floats, gradient: Floats) -> tuple[Floats, float]:
    """Nested factors leave the Hessian nearly empty. The determinant is NaN if it is not that, or not definite."""
    import qdldl
    from scipy.sparse import csc_array

    if np.count_nonzero(hessian) > _SPARSE * hessian.size:
        return gradient, np.nan
    solver = qdldl.Solver(csc_array(hessian.T))
    return solver.solve(gradient), float(np.log(solver.factors()[1]).sum() / 2)


def product(left: Floats, right: Floats) -> Floats:
    """left @ right. NumPy calls BLAS once per matrix, which is slow for very many tiny ones."""
    if left.shape[-1] > 2:
        return left @ right
    result = left[..., :1] * right[..., :1, :]
    return result if left.shape[-1] == 1 else result + left[..., 1:] * right[..., 1:, :]


def apply(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix times its vector."""
    return product(matrices, vectors[..., None])[..., 0]


def diagonal(matrices: Floats) -> Floats:
    """The diagonal of each matrix."""
    return np.diagonal(matrices, axis1=-2, axis2=-1)


def log_volume(triangles: Floats) -> Floats:
    """The sum of the log determinants of each node's triangular matrices."""
    return np.log(diagonal(triangles)).reshape(len(triangles), -1).sum(axis=1)
