"""The cone norm for coefficients that fade with their position."""

from dataclasses import field, replace
from typing import Any, Self

import numpy as np

from .._frozen import frozen
from .._types import Array
from .base import Penalty
from .group import group_hessian
from .isotonic import falling_ratios


@frozen
class Wedge(Penalty):
    """The least ``sum_j (w_j^2 / s_j + s_j) / 2`` over scales ``s_1 >= s_2 >= ... > 0``.

    It suits features in order of importance, such as lags or rising frequencies: the fit uses the first few,
    and nothing after them. It equals the l1 norm where the magnitudes already fall. This is `Cone` for the
    cone of falling scales, in linear time.

    Parameters
    ----------
    outputs : int
        The number of responses, whose coefficients for one feature share a scale. A fit sets it.
    """

    outputs: int = field(default=1, kw_only=True)

    scales_columns = True
    vectorized = True

    def value(self, w: Array) -> Any:
        return self.entry(np.asarray(w, dtype=float)).sum(axis=-1)

    def prox(self, v: Array, step: float) -> Array:
        v = np.asarray(v, dtype=float)
        scales = self.entry(v)
        return v * (np.maximum(scales - step, 0) / np.where(scales > 0, scales, 1))

    def dual_norm(self, z: Array) -> Any:
        squares = self._squares(z)
        return np.sqrt((np.cumsum(squares, axis=-1) / np.arange(1, squares.shape[-1] + 1)).max(axis=-1))

    def bind(self, features: int, outputs: int) -> Self:
        return replace(self, outputs=outputs)

    def restrict(self, columns: Array) -> Self | None:
        return self if np.array_equal(columns, np.arange(len(columns))) else None

    def entry(self, Z: Array) -> Array:
        """Also the best scales for the coefficients `Z`."""
        squares = self._squares(Z)
        pooled = np.array([falling_ratios(row) for row in squares.reshape(-1, squares.shape[-1])])
        return np.repeat(np.sqrt(pooled), self.outputs).reshape(Z.shape)

    def curvature(self, w: Array) -> tuple[Array, Array]:
        # Each run of equal scales acts as a group.
        scales = self.entry(w)
        support = np.flatnonzero(scales)
        runs = np.cumsum(np.diff(scales[support], prepend=scales[:1]) < 0)
        return support, group_hessian(w[support], runs, np.sqrt(np.bincount(runs)))

    def _squares(self, w: Array) -> Array:
        """The mean square of the coefficients of each scale."""
        squares = np.square(w, dtype=float)
        return (
            squares if self.outputs == 1 else squares.reshape(*squares.shape[:-1], -1, self.outputs).mean(-1)
        )
