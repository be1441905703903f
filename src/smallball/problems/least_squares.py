"""The data term of the squared loss."""

from functools import cached_property
from typing import Any

import numpy as np

from .._types import Array, Weights
from ..designs import Design, restrict
from ..losses import Squared
from .data_term import DataTerm, Evaluation


class LeastSquares(DataTerm):
    """The unpenalized directions are already projected out of `design` and `y`."""

    loss = Squared()

    def __init__(self, design: Design, y: Array, weights: Weights, n_free: int = 0) -> None:
        self.design, self.y, self.weights, self.n_free = design, y, weights, n_free

    @cached_property
    def null(self) -> Evaluation:
        return self._at(self.y[None])

    @property
    def gram(self) -> Array:
        return self.design.gram(self.weights)

    def evaluate(self, W: Array, part: DataTerm | None = None, dual: Any = None) -> Evaluation:
        product = None if part is not None else self.design.gram_product(W, self.weights)
        if product is None:
            return self._at((part or self).scores(W))
        correlations = self.null.correlations - product
        values = self.null.values - np.vecdot(W, self.null.correlations + correlations) / 2
        return Evaluation(np.maximum(values, 0), correlations)

    def slack(self, evaluation: Evaluation, shrink: Array) -> Array:
        return (1 - shrink) ** 2 * evaluation.values

    def scores(self, W: Array) -> Array:
        return self.y - self.design.matvec(W)

    def with_design(self, design: Design) -> "LeastSquares":
        return LeastSquares(design, self.y, self.weights, self.n_free)

    def quadratic(self, w: Array) -> "LeastSquares":
        return self

    def restrict(self, columns: Array, previous: DataTerm | None = None) -> "LeastSquares":
        design = restrict(self.design, columns, previous.design if previous else None)
        part = LeastSquares(design, self.y, self.weights, self.n_free)
        part.null = Evaluation(self.null.values, self.null.correlations[:, columns])
        return part

    def _at(self, residuals: Array) -> Evaluation:
        weighted = residuals * self.weights
        return Evaluation(np.vecdot(weighted, residuals) / 2, self.design.rmatvec(weighted))
