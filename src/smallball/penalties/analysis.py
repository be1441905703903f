"""The l1 norm of a linear map."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._checks import finite_array, require_finite
from .._frozen import frozen
from .._types import EPS, Array
from .base import Penalty
from .l1 import L1
from .split import Composite, Split

# Up to this many columns the map is decomposed as a dense matrix. Beyond, its null space may be this large.
LARGEST_DENSE, LARGEST_NULL = 2000, 256


@frozen
class Analysis(Composite):
    """``||A @ w||_1``, for a dense or sparse matrix `A`. It favours many zeros in ``A @ w``.

    Second differences give trend filtering, and the edges of a graph give total variation on it.
    """

    A: Any

    def __post_init__(self) -> None:
        A = self.A @ np.eye(self.A.shape[1]) if hasattr(self.A, "matvec") else self.A
        if sparse.issparse(A):
            A = sparse.csr_array(A, dtype=float, copy=True)
            require_finite(A.data, "A")
        else:
            A = finite_array(A, "A")
        if A.ndim != 2 or 0 in A.shape or not abs(A).max():
            raise ValueError(f"A must be a matrix with a non-zero entry, got shape {A.shape}.")
        self._store("A", A)

    def value(self, w: Array) -> Any:
        return np.abs(self.A @ np.ravel(w)).sum()

    def dual_norm(self, z: Array) -> Any:
        return super().dual_norm(z) if self._inverse is None else np.abs(z @ self._inverse).max(axis=-1)

    def dual_norms(self, Z: Array) -> Array:
        return super().dual_norms(Z) if self._inverse is None else self.dual_norm(Z)

    def bind(self, features: int, outputs: int) -> Penalty:
        if self.A.shape[1] == features * outputs:
            return self
        if self.A.shape[1] != features:
            raise ValueError(f"A has {self.A.shape[1]} columns, but X has {features}.")
        return Analysis(sparse.kron(self.A, sparse.eye_array(outputs)))

    def null_space(self, dim: int) -> Array | None:
        null = self._decomposition[0]
        return null if len(null) else None

    def face(self, w: Array) -> Array:
        sizes = np.abs(self.A @ w)
        flat = np.flatnonzero(sizes <= 1e-5 * sizes.max())
        return Analysis(self.A[flat])._decomposition[0] if abs(self.A[flat]).sum() else np.eye(len(w))

    def lift(self, dim: int) -> tuple[Penalty, Array] | None:
        return None if self._inverse is None else (L1(), self._inverse)

    def build_split(self, dim: int) -> Split:
        # A map of unit size keeps this term in balance with others in a sum.
        matrix = sparse.csr_array(self.A)
        size = float(np.sqrt((matrix**2).sum(axis=0).max()))
        return Split(size * L1(), matrix / size, self.null_space(dim))

    @property
    def _inverse(self) -> Array | None:
        return self._decomposition[1]

    @cached_property
    def _decomposition(self) -> tuple[Array, Array | None]:
        """The null space, and the pseudo-inverse if the rows are independent: then every fit is a lasso."""
        rows, dim = self.A.shape
        if dim > LARGEST_DENSE and sparse.issparse(self.A):
            return _sparse_null_space(self.A), None
        dense = self.A.toarray() if sparse.issparse(self.A) else self.A
        left, values, right = np.linalg.svd(dense, full_matrices=rows < dim)
        rank = int((values > values[0] * max(rows, dim) * EPS).sum())
        return right[rank:], (right[:rank].T / values) @ left.T if rank == rows else None


def _sparse_null_space(A: Any) -> Array:
    """Inverse iteration on a block of vectors, which grows until some of them are not null."""
    from scipy.sparse.linalg import splu

    rows, dim = A.shape
    size, rng = np.sqrt((A**2).sum(axis=0).max()), np.random.default_rng(0)
    # The augmented system has the condition of A, where the normal equations would have its square.
    shift = 1e-13 * size
    blocks = [[shift * sparse.eye_array(rows), A], [A.T, -shift * sparse.eye_array(dim)]]
    factor, count = splu(sparse.block_array(blocks, format="csc")), 8
    while count <= 2 * LARGEST_NULL:
        block = rng.standard_normal((dim, count))
        for _ in range(4):
            block = np.linalg.qr(factor.solve(np.pad(block, ((rows, 0), (0, 0))))[rows:])[0]
        _, values, right = np.linalg.svd(np.linalg.qr(A @ block, mode="r"))
        rank = int((values > shift).sum())
        if rank:
            return right[rank:] @ block.T
        count *= 4
    raise ValueError(
        f"With over {LARGEST_DENSE} columns, the null space of A may have at most {LARGEST_NULL} dimensions."
    )
