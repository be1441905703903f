"""A design known only by its products."""

from typing import Any

import numpy as np

from .._types import Array
from .base import Design


class Operator(Design):
    """A SciPy `LinearOperator`, or anything with its `shape`, `matvec` and `rmatvec`."""

    has_columns = False

    def __init__(self, operator: Any, rows: Array | None = None) -> None:
        self.operator = operator
        self.rows = slice(None) if rows is None else rows
        self.shape = (operator.shape[0] if rows is None else len(rows), operator.shape[1])

    def matvec(self, W: Array) -> Array:
        if W.ndim > 1:
            return np.array([self.matvec(w) for w in W])
        return np.array(self.operator.matvec(W), dtype=float).ravel()[self.rows]

    def rmatvec(self, R: Array) -> Array:
        if R.ndim > 1:
            return np.array([self.rmatvec(r) for r in R])
        full = np.zeros(self.operator.shape[0])
        full[self.rows] = R
        return np.array(self.operator.rmatvec(full), dtype=float).ravel()

    def take_rows(self, index: Array) -> Design:
        return Operator(self.operator, np.arange(self.operator.shape[0])[self.rows][index])
