"""A design times a matrix."""

from typing import Any

import numpy as np
from scipy import sparse

from .._types import Array
from .base import Design
from .dense import Dense

# The most entries of a product that is stored, and of the design that it is made from.
LARGEST_STORED = 10**8


class Composed(Design):
    """``base @ matrix``, through the products of both."""

    has_columns = False
    gram_limit = 0

    def __init__(self, base: Design, matrix: Any) -> None:
        self.base, self.matrix = base, matrix
        self.shape = (base.shape[0], matrix.shape[1])

    def matvec(self, W: Array) -> Array:
        return self.base.matvec((self.matrix @ W.T).T)

    def rmatvec(self, R: Array) -> Array:
        return np.array(self.base.rmatvec(R) @ self.matrix)


def can_store(base: Design, matrix: Any) -> bool:
    cheap = base.has_columns or base.shape[1] ** 2 <= LARGEST_STORED / 10
    return cheap and base.shape[0] * max(matrix.shape) <= LARGEST_STORED


def compose(base: Design, matrix: Any) -> Design:
    """``base @ matrix``. The product is stored if it can be, unless it is large and `matrix` is sparse."""
    if (sparse.issparse(matrix) and base.shape[0] * matrix.shape[1] > 10**6) or not can_store(base, matrix):
        return Composed(base, matrix)
    return Dense(np.asfortranarray(base.columns(np.arange(base.shape[1])).T @ matrix))
