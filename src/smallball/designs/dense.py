"""A dense design, read in place."""

from collections.abc import Iterator

import numpy as np

from .._jit import kernel
from .._linalg import slices
from .._types import Array, Weights
from .base import Design

ALL = slice(None)
# The entries of a block that stays in the processor's cache.
BLOCK = 2**17


class Dense(Design):
    """A NumPy array of any real type and order, less an optional `shift` in every row.

    An array that BLAS cannot read as it is gets converted a block at a time, never as a whole.
    """

    def __init__(self, array: Array, shift: Array | None = None) -> None:
        self.array, self.shift = array, shift
        self.shape = (array.shape[0], array.shape[1])
        self.by_columns = abs(array.strides[0]) < abs(array.strides[1])
        plain = shift is None and array.flags.forc and array.flags.aligned
        self.direct = plain and array.dtype == np.float64
        #: Whether kernels read it in single precision. They sum in double precision.
        self.single = plain and array.dtype == np.float32 and array.size > BLOCK

    def matvec(self, W: Array) -> Array:
        if self.direct:  # For two vectors, BLAS would spend more on packing the matrix than on the product.
            return np.array([self.array @ w for w in W]) if W.shape[:-1] == (2,) else W @ self.array.T
        if self.single and W.size <= 2 * self.shape[1]:
            return _fused(self.array.T, W)
        result = np.zeros((*W.shape[:-1], self.shape[0]))
        for rows, columns, block in self._blocks():
            result[..., rows] += W[..., columns] @ block.T
        return result

    def rmatvec(self, R: Array) -> Array:
        if self.direct:
            return R @ self.array
        if self.single and R.size <= 2 * self.shape[0]:
            return _fused(self.array, R)
        result = np.zeros((*R.shape[:-1], self.shape[1]))
        for rows, columns, block in self._blocks():
            result[..., columns] += R[..., rows] @ block
        return result

    def columns(self, index: Array) -> Array:
        if self.by_columns:
            block = self.array.T[index].astype(float, copy=False)
        else:  # A few rows at a time stay in the cache while their entries are picked.
            block = np.empty((len(index), self.shape[0]))
            for rows in slices(self.shape[0], min(self.shape[1], 8 * len(index)), BLOCK):
                block[:, rows] = self.array[rows][:, index].T
        return block if self.shift is None else block - self.shift[index, None]

    def moments(self, weights: Weights) -> tuple[Array, Array]:
        n, p = self.shape
        weights = np.full(n, weights)
        # Sums about a value from the column itself do not cancel, however far it lies from zero.
        heaviest = int(weights.argmax())
        origin = self._block(slice(heaviest, heaviest + 1), ALL)[0].copy()
        first, second = np.zeros(p), np.zeros(p)
        whole = self.direct or self.single
        for rows, columns, block in [(ALL, ALL, self.array)] if whole else self._blocks():
            add, block = (_add_rows, block) if block.flags.c_contiguous else (_add_columns, block.T)
            add(block, weights[rows], origin[columns], first[columns], second[columns])
        with np.errstate(invalid="ignore", over="ignore"):
            return origin + first, np.maximum(second - first**2, 0)

    def compute_gram(self, weights: Weights) -> Array:
        if self.direct and np.ndim(weights) == 0:
            gram = self.array.T @ self.array
            gram *= weights
            return gram
        n, p = self.shape
        roots = np.full(n, np.sqrt(weights))
        gram = np.zeros((p, p))
        for rows in slices(n, p, max(BLOCK, 2 * p * p)):
            block = self._block(rows, ALL)
            block = block * roots[rows, None] if np.ndim(weights) else block
            gram += block.T @ block
        return gram if np.ndim(weights) else gram * weights

    def outer(self, factor: Array) -> Array:
        n, p = self.shape
        if self.direct and not np.ptp(factor):
            return self.array @ self.array.T * factor[0] ** 2
        total = np.zeros((n, n))
        for columns in slices(p, n, max(BLOCK, 2 * n * n)):
            block = self._block(ALL, columns) * factor[columns]
            total += block @ block.T
        return total

    def take_rows(self, index: Array) -> Design:
        return Dense(self.array[index], self.shift)

    def shifted(self, shift: Array) -> Design:
        return Dense(self.array, shift if self.shift is None else self.shift + shift)

    def _blocks(self) -> Iterator[tuple[slice, slice, Array]]:
        """Blocks that follow the memory order and fit in the processor's cache."""
        n, p = self.shape
        outer, inner = (p, n) if self.by_columns else (n, p)
        for across in slices(inner, 1, 2**12):
            for along in slices(outer, across.stop - across.start, BLOCK):
                rows, columns = (across, along) if self.by_columns else (along, across)
                yield rows, columns, self._block(rows, columns)

    def _block(self, rows: slice, columns: slice) -> Array:
        block = self.array[rows, columns]
        if self.shift is not None:
            return np.subtract(block, self.shift[columns], dtype=float)
        return block.astype(float, copy=not self.direct)


def _fused(matrix: Array, V: Array) -> Array:
    """``V @ matrix`` for a few vectors, without a converted copy of the matrix."""
    stack = np.array(V, dtype=float, order="C", ndmin=2)
    result = np.zeros((len(stack), matrix.shape[1]))
    multiply, rows = (_sum_rows, matrix) if matrix.flags.c_contiguous else (_dot_rows, matrix.T)
    multiply(rows, stack, result)
    return result.reshape(*V.shape[:-1], -1)


@kernel
def _sum_rows(rows: Array, stack: Array, result: Array) -> None:
    for i in range(rows.shape[0]):
        for k in range(len(stack)):
            amount = stack[k, i]
            for j in range(rows.shape[1]):
                result[k, j] += amount * rows[i, j]


@kernel
def _dot_rows(rows: Array, stack: Array, result: Array) -> None:
    for i in range(rows.shape[0]):
        for k in range(len(stack)):
            total = 0.0
            for j in range(rows.shape[1]):
                total += stack[k, j] * rows[i, j]
            result[k, i] = total


@kernel
def _add_rows(rows: Array, weights: Array, origin: Array, first: Array, second: Array) -> None:
    for i in range(rows.shape[0]):
        weight = weights[i]
        for j in range(rows.shape[1]):
            d = rows[i, j] - origin[j]
            first[j] += weight * d
            second[j] += weight * d * d


@kernel
def _add_columns(columns: Array, weights: Array, origin: Array, first: Array, second: Array) -> None:
    for j in range(columns.shape[0]):
        start, one, two = origin[j], 0.0, 0.0
        for i in range(columns.shape[1]):
            d = columns[j, i] - start
            one += weights[i] * d
            two += weights[i] * d * d
        first[j] += one
        second[j] += two
