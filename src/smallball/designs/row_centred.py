"""The design of the multinomial loss's quadratic model."""

import numpy as np

from .._linalg import slices
from .._types import Array, Weights
from .base import Design


class RowCentred(Design):
    """`base`, with each observation's mean over the classes taken out of its fitted values.

    The means are weighted by `shares`, which has a row for each observation. The softmax ignores a common
    shift, and its Hessian is the variance of the fitted values under its own probabilities.
    """

    def __init__(self, base: Design, shares: Array) -> None:
        self.base, self.shares = base, shares
        self.shape, self.gram_limit, self.has_columns = base.shape, base.gram_limit, base.has_columns

    def centre(self, F: Array) -> Array:
        rows = F.reshape(-1, *self.shares.shape)
        return (rows - np.einsum("aik,ik->ai", rows, self.shares)[..., None]).reshape(F.shape)

    def matvec(self, W: Array) -> Array:
        return self.centre(self.base.matvec(W))

    def rmatvec(self, R: Array) -> Array:
        rows = R.reshape(-1, *self.shares.shape)
        sums = rows @ np.ones((rows.shape[-1], 1))
        return self.base.rmatvec((rows - sums * self.shares).reshape(R.shape))

    def columns(self, index: Array) -> Array:
        return self.centre(self.base.columns(index))

    def compute_gram(self, weights: Weights) -> Array:
        n, p = self.shape
        totals = np.full(n, weights).reshape(self.shares.shape).sum(axis=1)
        if not np.allclose(
            totals[:, None] * self.shares, np.full(n, weights).reshape(self.shares.shape), atol=0
        ):
            return super().compute_gram(weights)
        means = np.empty((p, len(totals)))
        for part in slices(p, n):
            block = self.base.columns(np.arange(p)[part]).reshape(-1, *self.shares.shape)
            means[part] = np.einsum("aik,ik->ai", block, self.shares) * np.sqrt(totals)
        return self.base.compute_gram(weights) - means @ means.T
