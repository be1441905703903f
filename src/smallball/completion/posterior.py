"""Many small Bayesian ridge regressions at once. Symmetric matrices are packed, as their lower triangles."""

from functools import cache

import numpy as np

from .._jit import kernel
from .._linalg import slices
from .._types import Array

# Systems are solved this many at a time, side by side, so that the innermost loops vectorize.
LANES = 16


# Its results are only read.
_triangle = cache(np.tril_indices)


def pack(matrices: Array) -> Array:
    size = matrices.shape[-1]
    rows, columns = _triangle(size)
    return matrices.reshape(*matrices.shape[:-2], size * size).take(rows * size + columns, axis=-1)


def unpack(packed: Array, size: int) -> Array:
    index = np.arange(size)
    high, low = np.maximum.outer(index, index), np.minimum.outer(index, index)
    return packed.take(high * (high + 1) // 2 + low, axis=-1)


def squares(vectors: Array) -> Array:
    """The packed outer product of each row with itself."""
    rows, columns = _triangle(vectors.shape[1])
    return vectors.take(rows, axis=1) * vectors.take(columns, axis=1)


def turned(packed: Array, turn: Array) -> Array:
    """``turn.T @ matrix @ turn`` for each matrix."""
    parts = slices(len(packed), len(turn) ** 2, 2**17)
    return np.vstack([pack(turn.T @ unpack(packed[part], len(turn)) @ turn) for part in parts])


def multiplicities(size: int) -> Array:
    """How often each packed entry occurs in the full matrix."""
    return pack(2 - np.eye(size))


def posterior(precisions: Array, pulls: Array) -> tuple[Array, Array]:
    """The means ``inverse(precision) @ pull`` and the packed second moments of a stack of Gaussians."""
    means, moments = np.empty(pulls.shape), np.empty(precisions.shape)
    _sweep(np.ascontiguousarray(precisions), np.ascontiguousarray(pulls), means, moments)
    return means, moments


@kernel
def _sweep(precisions: Array, pulls: Array, means: Array, moments: Array) -> None:
    """The sweep operator. It turns each precision into minus its inverse, and the row below into the mean."""
    count, size = pulls.shape
    length = precisions.shape[1]
    work = np.empty((length + size, LANES))
    column, scaled = np.empty((size + 1, LANES)), np.empty((size + 1, LANES))
    for start in range(0, count, LANES):
        for lane in range(LANES):
            source = min(start + lane, count - 1)
            for e in range(length):
                work[e, lane] = precisions[source, e]
            for e in range(size):
                work[length + e, lane] = pulls[source, e]
        for k in range(size):
            pivot = work[k * (k + 3) // 2]
            for i in range(size + 1):
                entry = work[max(i, k) * (max(i, k) + 1) // 2 + min(i, k)]
                for lane in range(LANES):
                    column[i, lane] = entry[lane]
                    scaled[i, lane] = entry[lane] / pivot[lane]
            for i in range(size + 1):
                first = i * (i + 1) // 2
                for j in range(min(i + 1, size)):
                    at = np.uintp(first + j)
                    for lane in range(LANES):
                        work[at, lane] -= column[i, lane] * scaled[j, lane]
            for i in range(size + 1):
                entry = work[max(i, k) * (max(i, k) + 1) // 2 + min(i, k)]
                for lane in range(LANES):
                    entry[lane] = -1 / column[k, lane] if i == k else scaled[i, lane]
        for lane in range(min(LANES, count - start)):
            mean, moment = means[start + lane], moments[start + lane]
            for i in range(size):
                mean[i] = work[length + i, lane]
                first = i * (i + 1) // 2
                for j in range(i + 1):
                    moment[first + j] = mean[i] * mean[j] - work[first + j, lane]
