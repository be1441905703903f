"""A sparse design."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._checks import numeric_array
from .._jit import kernel
from .._linalg import slices
from .._types import Array, Weights
from .base import Design, SparseForm


class Sparse(Design):
    """A compressed float64 matrix. Products take it as it is, so that a prediction sorts nothing."""

    def __init__(self, stored: Any) -> None:
        self.stored = stored
        self.shape = stored.shape

    @classmethod
    def from_user(cls, X: Any) -> "Sparse":
        numeric_array(np.empty(0, X.dtype), "X")
        # The type changes first, because duplicate entries of a small integer type overflow when summed.
        X = X.astype(float, copy=False)
        return cls(X if X.format in ("csr", "csc") else sparse.csc_array(X))

    @cached_property
    def matrix(self) -> Any:
        """In compressed-column form, without duplicate entries."""
        matrix = sparse.csc_array(self.stored)  # A new object, since SciPy notes its findings on it.
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        if self.shape[0] >= self.shape[1]:  # Products are fastest along the longer side.
            self.stored = matrix
        return matrix

    @cached_property
    def _transposed(self) -> Any:
        return self.stored.T

    @cached_property
    def _by_rows(self) -> Any:
        return self.matrix.tocsr()

    def matvec(self, W: Array) -> Array:
        return _product(self.stored, W)

    def rmatvec(self, R: Array) -> Array:
        return _product(self._transposed, R)

    def columns(self, index: Array) -> Array:
        return self.matrix[:, index].toarray(order="F").T

    def moments(self, weights: Weights) -> tuple[Array, Array]:
        matrix = self.matrix
        return _moments(
            matrix.indptr.astype(int), matrix.indices, matrix.data, np.full(self.shape[0], weights)
        )

    def compute_gram(self, weights: Weights) -> Array:
        return _gram(self._by_rows, np.full(self.shape[0], weights))

    def outer(self, factor: Array) -> Array:
        return _gram(self.matrix.T, factor**2)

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


def _product(matrix: Any, W: Array) -> Array:
    # SciPy's loop for several vectors pays off only from a few of them on.
    return np.array([matrix @ w for w in W]) if W.shape[:-1] == (2,) else (matrix @ W.T).T


def _gram(rows: Any, weights: Array) -> Array:
    """The weighted Gram matrix of a matrix in compressed-row form."""
    n, p = rows.shape
    gram = np.zeros((p, p))
    if rows.nnz < 0.15 * n * p:
        _add_squares(rows.indptr.astype(int), rows.indices, rows.data, weights, gram)
        return gram
    for part in slices(n, p, max(2**19, p * p)):  # BLAS on a few rows at a time is faster at this density.
        block = rows[part].toarray() * np.sqrt(weights[part, None])
        gram += block.T @ block
    return gram


@kernel
def _add_squares(starts: Array, columns: Array, values: Array, weights: Array, gram: Array) -> None:
    for i in range(len(weights)):
        for k in range(starts[i], starts[i + 1]):
            line, amount = gram[columns[k]], weights[i] * values[k]
            for m in range(starts[i], starts[i + 1]):
                line[np.uintp(columns[m])] += amount * values[m]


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
