"""A sparse design."""

from typing import Any

import numpy as np
from scipy import sparse

from .._checks import numeric_array
from .._jit import kernel
from .._types import Array, Weights
from .base import Design, SparseForm


class Sparse(Design):
    """A float64 matrix in compressed-column form, without duplicate entries."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix
        self.shape = matrix.shape

    @classmethod
    def from_user(cls, X: Any) -> "Sparse":
        numeric_array(np.empty(0, X.dtype), "X")
        # The type changes first, because duplicate entries of a small integer type overflow when summed.
        matrix = sparse.csc_array(X.astype(float, copy=False))
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return cls(matrix)

    def matvec(self, W: Array) -> Array:
        return (self.matrix @ W.T).T

    def rmatvec(self, R: Array) -> Array:
        return (self.matrix.T @ R.T).T

    def columns(self, index: Array) -> Array:
        return self.matrix[:, index].T.toarray()

    def moments(self, weights: Weights) -> tuple[Array, Array]:
        matrix = self.matrix
        return _moments(
            matrix.indptr.astype(int), matrix.indices, matrix.data, np.full(self.shape[0], weights)
        )

    def compute_gram(self, weights: Weights) -> Array:
        n, p = self.shape
        weighted = sparse.diags_array(np.full(n, np.sqrt(weights))) @ self.matrix
        if self.matrix.nnz < 0.05 * n * p:
            return (weighted.T @ weighted).toarray(order="C")
        # BLAS on a few rows at a time beats a sparse product at this density.
        rows, step = weighted.tocsr(), max(p, 2**19 // p)
        blocks = (rows[start : start + step].toarray() for start in range(0, n, step))
        return sum((block.T @ block for block in blocks), np.zeros((p, p)))

    def outer(self, factor: Array) -> Array:
        return Sparse((self.matrix @ sparse.diags_array(factor)).T.tocsc()).compute_gram(1.0)

    def take_rows(self, index: Array) -> Design:
        return Sparse(self.matrix[index])

    def shifted(self, shift: Array) -> Design:
        # Only columns far from zero are shifted, and they have next to no zeros to lose.
        ones = sparse.csc_array(np.ones((self.shape[0], 1)))
        return Sparse(sparse.csc_array(self.matrix - ones @ sparse.csc_array(shift[None])))

    def subset(self, index: Array) -> Design:
        return Sparse(self.matrix[:, index])

    def sparse_form(self) -> SparseForm:
        n, p = self.shape
        return SparseForm(self.matrix, np.ones(p), np.empty((0, n)))


@kernel
def _moments(starts: Array, rows: Array, values: Array, weights: Array) -> tuple[Array, Array]:
    p, total = len(starts) - 1, weights.sum()
    means, variances = np.empty(p), np.empty(p)
    for j in range(p):
        mean = stored = error = square = 0.0
        for k in range(starts[j], starts[j + 1]):
            mean += weights[rows[k]] * values[k]
            stored += weights[rows[k]]
        for k in range(starts[j], starts[j + 1]):
            error += weights[rows[k]] * (values[k] - mean)
            square += weights[rows[k]] * (values[k] - mean) ** 2
        zeros = 0.0 if starts[j + 1] - starts[j] == len(weights) else max(total - stored, 0.0)
        error -= zeros * mean
        means[j], variances[j] = mean + error, max(square + zeros * mean**2 - error**2, 0.0)
    return means, variances
