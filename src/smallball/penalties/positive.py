"""Any convex penalty, over non-negative coefficients."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._frozen import frozen
from .._types import Array
from .base import Penalty
from .calculus.scaled import Scaled, unscaled
from .calculus.stack import Stack, require_convex
from .coordinatewise import Coordinatewise
from .l1 import L1
from .split import Composite, Split


def non_negative(penalty: Penalty) -> Penalty:
    """`penalty` with the constraint w >= 0, in the form that has the fastest solver."""
    base: Any
    base, factor = unscaled(penalty)
    base = replace(base, positive=True) if isinstance(base, Coordinatewise) else Positive(base)  # type: ignore[type-var]
    return base if factor == 1 else Scaled(base, factor)


@frozen
class Positive(Composite):
    """`base` where every coefficient is at least zero, and infinite elsewhere.

    Its `dual_norm` is that of `base`, so the rules measure noise as they do without the constraint.
    """

    base: Penalty
    positive = True

    def __post_init__(self) -> None:
        require_convex("Positive", self.base)
        self._store("scales_columns", self.base.scales_columns)

    @property
    def degree(self) -> int | None:
        return self.base.degree

    def value(self, w: Array) -> Any:
        return np.inf if np.min(w) < 0 else self.base.value(w)

    def prox(self, v: Array, step: float) -> Array:
        return super().prox(v, step) if step else np.maximum(v, 0.0)

    def dual_norm(self, z: Array) -> Any:
        return self.base.dual_norm(z)

    def dual_norms(self, Z: Array) -> Array:
        return self.base.dual_norms(Z)

    def bind(self, features: int, outputs: int) -> Penalty:
        return Positive(self.base.bind(features, outputs))

    def in_units(self, unit: float) -> Penalty:
        return Positive(self.base.in_units(unit))

    def excluded(self, dim: int) -> Array:
        return self.base.excluded(dim)

    def build_split(self, dim: int) -> Split:
        return Bounded(Split.of(self.base, dim))


class Bounded(Split):
    """The rows of a `free` split, then a copy of w that must not be negative."""

    def __init__(self, free: Split) -> None:
        self.free, (self.rows, dim) = free, free.matrix.shape
        if free.null is not None and (free.null.min() < 0 or np.count_nonzero(free.null, axis=0).max() > 1):
            raise ValueError("positive=True needs a penalty that ignores nothing, or only constants.")
        inner = Stack((free.inner, L1(np.zeros(dim), positive=True)), (self.rows, dim))
        matrix = sparse.vstack([free.matrix, sparse.eye_array(dim)], format="csr")
        super().__init__(inner, matrix, exact=slice(self.rows, self.rows + dim))

    def solve_normal(self, b: Array, shift: float = 0.0) -> Array:
        return self.free.solve_normal(b, shift + 1)

    def visible(self, z: Array) -> Array:
        return z

    def repair(self, z: Array, dual: Array) -> Array:
        push = np.minimum(dual[self.rows :], 0)
        for level in () if self.free.null is None else self.free.null:
            # The penalty cannot resist a shift of all coefficients, so the constraint alone must balance it.
            wanted, present, inside = level @ z, level @ push, level > 0
            if wanted > 1e-9 * (level @ np.abs(z)):
                push[inside] = 1.0  # No dual point exists, which the constraint's conjugate will report.
            elif present < 0:
                push[inside] *= min(wanted, 0) / present
            else:
                push[inside] = min(wanted, 0) / level.sum()
        return np.concatenate([self.free.repair(z - push, dual[: self.rows]), push])
