"""The leading singular values of a large matrix."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from .._types import Array

# Up to this many rows or columns, the Gram matrix of the short side is decomposed outright.
SHORT = 100


def operator_norm(matrix: Any, tol: float, left: Array | None = None, right: Array | None = None) -> float:
    """The largest singular value, rounded up, once the orthonormal `left` and `right` are projected out.

    Lanczos iterations find it to the relative precision `tol`, unless the matrix is narrow.
    """
    m, n = matrix.shape
    if m < n:
        return operator_norm(matrix.T, tol, right, left)
    left, right = (np.empty((m, 0)), np.empty((n, 0))) if left is None or right is None else (left, right)
    transposed = matrix.T
    if n <= SHORT:
        gram, along = transposed @ matrix, transposed @ left
        gram = (gram.toarray() if sparse.issparse(gram) else gram) - along @ along.T
        return float(np.sqrt(max(np.linalg.eigvalsh(outside(right, outside(right, gram).T))[-1], 0)))

    def normal(v: Array) -> Array:
        return outside(right, transposed @ outside(left, matrix @ outside(right, v)))

    start = normal(np.random.default_rng(0).standard_normal(n))
    scale = np.abs(start).max()  # The stopping test of eigsh is absolute for small values.
    if not scale:
        return 0.0
    operator = LinearOperator((n, n), lambda v: normal(v) / scale, dtype=float)
    value = eigsh(operator, 1, which="LA", v0=start / scale, ncv=30, tol=tol, return_eigenvectors=False)[0]
    return float(np.sqrt(max(value, 0) * scale * (1 + tol)))


def outside(basis: Array, vectors: Array) -> Array:
    """The part of `vectors` that is orthogonal to the columns of `basis`."""
    return vectors - basis @ (basis.T @ vectors)
