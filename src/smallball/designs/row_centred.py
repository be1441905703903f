"""The design of the multinomial loss's quadratic model."""

import numpy as np

from .._linalg import slices
from .._types import Array, Weights
from .base import Design
from .multi_output import MultiOutput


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
        table = np.full(n, weights).reshape(self.shares.shape)
        if (np.abs(totals[:, None] * self.shares - table) > 1e-5 * table).any():
            return super().compute_gram(weights)
        shares = self.shares * np.sqrt(totals)[:, None]
        if isinstance(self.base, MultiOutput):  # Each column touches one class.
            features, outputs = self.base.coordinates()
            means = self.base.base.columns(np.arange(self.base.base.shape[1]))[features]
            means *= np.ascontiguousarray(shares.T)[outputs]
        else:
            means = np.empty((p, len(totals)))
            for part in slices(p, n):
                block = self.base.columns(np.arange(p)[part]).reshape(-1, *shares.shape)
                means[part] = np.einsum("aik,ik->ai", block, shares)
        return self.base.compute_gram(weights) - means @ means.T

    def outer(self, factor: Array) -> Array:
        return self.centre(self.centre(self.base.kept_outer(factor)).T)
