"""Square roots and spectra of covariance matrices."""

from typing import Any

import numpy as np
from scipy import sparse

from .._checks import finite_array
from .._types import EPS, Array


def positive_spectrum(matrix: Array, name: str) -> tuple[Array, Array]:
    """The positive eigenvalues of a covariance or Gram matrix, rising, and their vectors as columns."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"{name} must be a square matrix, got shape {matrix.shape}.")
    values, vectors = np.linalg.eigh(matrix)
    if max(np.abs(matrix - matrix.T).max(), -values[0]) > 1e-6 * values[-1] or not values[-1] > 0:
        raise ValueError(f"{name} must be symmetric, positive semi-definite and not zero.")
    keep = values > values[-1] * len(values) * EPS
    return values[keep], vectors[:, keep]


def correlation_spectrum(matrix: Array, name: str) -> tuple[Array, Array, Array]:
    """The spectrum of the correlations, and the spreads. A column in small units is not lost to rounding."""
    spreads = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    return *positive_spectrum(matrix / np.outer(spreads, spreads), name), spreads


def covariance_root(cov: Any, dim: int) -> Any:
    """A matrix M of independent rows with ``M.T @ M = cov``. It is sparse if `cov` lists only variances."""
    cov = finite_array(cov.toarray() if sparse.issparse(cov) else cov, "cov")
    if cov.shape not in ((dim,), (dim, dim)):
        raise ValueError(f"cov must hold {dim} variances or be {dim} x {dim}, got shape {cov.shape}.")
    if cov.ndim == 2 and np.count_nonzero(cov) > np.count_nonzero(cov.diagonal()):
        values, vectors, spreads = correlation_spectrum(cov, "cov")
        return (vectors * np.sqrt(values)).T * spreads
    variances = cov.diagonal() if cov.ndim == 2 else cov
    if variances.min() < 0 or not variances.any():
        raise ValueError("The variances in cov must be at least 0, and not all zero.")
    return sparse.diags_array(np.sqrt(variances), format="csr")[np.flatnonzero(variances)]


def multipliers_for(Z: Array, root: Any) -> Array:
    """For each row z, the e with ``root.T @ e = z``."""
    if root is None:
        return Z
    if sparse.issparse(root):
        return (root @ Z.T).T / root.data**2
    return np.linalg.lstsq(root.T, Z.T)[0].T
