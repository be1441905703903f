"""The sparse-group norm."""

from dataclasses import KW_ONLY
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._checks import number, numeric_array
from .._frozen import frozen
from .._jit import kernel
from .._linalg import soft_threshold
from .._types import Array
from .blockwise import Blockwise, weighted_sum
from .group import group_hessian, shrink_groups


@frozen
class SparseGroup(Blockwise):
    """``l1_ratio sum_j l1_weights_j |w_j| + (1 - l1_ratio) sum_g weights_g ||w_g||_2``.

    It favours few groups, and few features within them.

    Parameters
    ----------
    groups, weights
        As in `Group`.
    l1_ratio : float
        From 0, the group lasso, to 1, the lasso.
    l1_weights : array of shape (features,), optional
        1 by default. A feature is unpenalized if both of its weights are 0, and excluded if either is inf.
    """

    groups: Any
    l1_ratio: float = 0.5
    _: KW_ONLY
    weights: Any = None
    l1_weights: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.l1_ratio, "l1_ratio", 0, 1, closed="both")
        if self.l1_weights is not None:
            weights = numeric_array(self.l1_weights, "l1_weights").astype(float)
            if weights.shape != self.groups.shape:
                raise ValueError(
                    f"groups covers {len(self.groups)} columns, but l1_weights has shape {weights.shape}."
                )
            if not (weights >= 0).all():
                raise ValueError("l1_weights must not be negative or NaN.")
            self._store("l1_weights", weights)

    @cached_property
    def radii(self) -> Array:
        """The factor of each group's Euclidean norm."""
        return _share(self.factors, 1 - self.l1_ratio)

    @cached_property
    def thresholds(self) -> Array:
        """The factor of each coefficient's absolute value."""
        return _share(
            np.ones(len(self.groups)) if self.l1_weights is None else self.l1_weights, self.l1_ratio
        )

    def value(self, w: Array) -> Any:
        return weighted_sum(self.lengths(w), self.radii) + weighted_sum(np.abs(w), self.thresholds)

    def prox(self, v: Array, step: float) -> Array:
        v = soft_threshold(np.asarray(v, dtype=float), step * self.thresholds if step else 0)
        return shrink_groups(self, v, step, self.radii)

    def block_duals(self, z: Array) -> Array:
        return self._duals(z, largest_only=False)

    def dual_norm(self, z: Array) -> Any:
        return self._duals(z, largest_only=True).max(axis=-1)

    def restrict(self, columns: Array) -> Self:
        return self._with(columns, l1_weights=None if self.l1_weights is None else self.l1_weights[columns])

    def curvature(self, w: Array) -> tuple[Array, Array]:
        support = np.flatnonzero(w)
        return support, group_hessian(w[support], self.groups[support], self.radii)

    def excluded(self, dim: int) -> Array:
        return super().excluded(dim) | np.isinf(self.thresholds)

    def _free(self) -> Array:
        return (self.radii == 0)[self.groups] & (self.thresholds == 0)

    def _duals(self, z: Array, largest_only: bool) -> Array:
        return _solve_duals(self._rows(z), *self._layout, largest_only).reshape(*np.shape(z)[:-1], -1)

    @cached_property
    def _layout(self) -> tuple[Array, Array, Array, Array]:
        """The columns group by group, where each group starts, and the two factors in that order."""
        order = np.argsort(self.groups, kind="stable")
        starts = np.append(0, np.cumsum(np.bincount(self.groups)))
        return order, starts, np.where(self._free(), np.inf, self.thresholds)[order], self.radii


def _share(weights: Array, share: float) -> Array:
    """`weights` times `share`. What is excluded stays so."""
    return np.multiply(weights, share, out=np.full(len(weights), np.inf), where=weights < np.inf)


@kernel
def _solve_duals(
    Z: Array, order: Array, starts: Array, thresholds: Array, radii: Array, largest_only: bool
) -> Array:
    """For each group, the u with ``||soft(z, u thresholds)|| = u radius``.

    The difference is convex in u, so Newton's method rises to the root. With `largest_only` it starts from
    the largest root so far, which settles most groups in one step.
    """
    duals = np.zeros((len(Z), len(radii)))
    for i in range(len(Z)):
        best = 0.0
        for g in range(len(radii)):
            u, radius = best, radii[g]
            if radius == 0 or not u > 0:
                for k in range(starts[g], starts[g + 1]):
                    u = max(u, abs(Z[i, order[k]]) / (thresholds[k] + radius))
            while radius > 0 and u > 0:
                square, slope = 0.0, 0.0
                for k in range(starts[g], starts[g + 1]):
                    excess = max(abs(Z[i, order[k]]) - u * thresholds[k], 0.0)
                    square += excess * excess
                    slope += excess * min(thresholds[k], 1e300)
                if not square > (u * radius) ** 2:
                    break
                length = np.sqrt(square)
                step = (length - u * radius) / (slope / length + radius)
                u += step
                if not step > 1e-14 * u:
                    break
            duals[i, g] = u
            best = u if largest_only else 0.0
    return duals
