"""The square of a norm."""

from typing import Any

import numpy as np

from ..._frozen import frozen
from ..._linalg import root
from ..._types import Array
from ..base import Penalty
from ..split import Composite, Split
from .stack import require_convex


@frozen
class Squared(Composite):
    """``base(w) ** 2``, for a norm or semi-norm."""

    base: Penalty

    def __post_init__(self) -> None:
        require_convex("Squaring", self.base)
        if self.base.degree != 1:
            raise ValueError(f"Only a norm can be squared, and {self.base!r} is not one.")
        self._store("scales_columns", self.base.scales_columns)
        self._store("positive", self.base.positive)

    def __repr__(self) -> str:
        return f"({self.base!r}) ** 2"

    @property
    def degree(self) -> int:
        return 2

    def value(self, w: Array) -> Any:
        return self.base.value(w) ** 2

    def prox(self, v: Array, step: float) -> Array:
        v = np.asarray(v, dtype=float)
        if self.split(v.size) is not None:
            return super().prox(v, step)
        # It is the prox of the norm, at the step that equals the slope of the square there.
        most = 2 * step * self.base.value(self.base.prox(v, 0.0))
        return self.base.prox(
            v, root(lambda u: 2 * step * self.base.value(self.base.prox(v, u)) - u, 0.0, most)
        )

    def dual_norm(self, z: Array) -> Any:
        return self.base.dual_norm(z) / np.sqrt(2)

    def dual_norms(self, Z: Array) -> Array:
        return self.base.dual_norms(Z) / np.sqrt(2)

    def bind(self, features: int, outputs: int) -> Penalty:
        return Squared(self.base.bind(features, outputs))

    def null_space(self, dim: int) -> Array | None:
        return self.base.null_space(dim)

    def excluded(self, dim: int) -> Array:
        return self.base.excluded(dim)

    def face(self, w: Array) -> Any:
        return self.base.face(w)

    def split(self, dim: int) -> Split | None:
        return None if self.base.split(dim) is None else self.form(dim)

    def build_split(self, dim: int) -> Split:
        split = self.base.split(dim)
        assert split is not None
        return split.transformed(Squared)
