"""A penalty times a number."""

from typing import Any

import numpy as np

from ..._checks import number
from ..._frozen import frozen
from ..._types import Array
from ..base import Penalty
from ..split import Split


@frozen
class Scaled(Penalty):
    """``factor * base``."""

    base: Penalty
    factor: float

    def __post_init__(self) -> None:
        self._store("factor", number(self.factor, "A penalty's factor"))
        if isinstance(self.base, Scaled):
            self._store("factor", self.factor * self.base.factor)
            self._store("base", self.base.base)
        for trait in ("convex", "scales_columns", "vectorized", "positive"):
            self._store(trait, getattr(self.base, trait))

    def __repr__(self) -> str:
        return f"{self.factor:g} * {self.base!r}"

    @property
    def degree(self) -> int | None:
        return self.base.degree

    @property
    def _stretch(self) -> float:
        """The factor on the norm behind the penalty."""
        return float(np.sqrt(self.factor)) if self.degree == 2 else self.factor

    def value(self, w: Array) -> Any:
        return self.factor * self.base.value(w)

    def prox(self, v: Array, step: float) -> Array:
        return self.base.prox(v, step * self.factor)

    def dual_norm(self, z: Array) -> Any:
        return self.base.dual_norm(z) / self._stretch

    def dual_norms(self, Z: Array) -> Array:
        return self.base.dual_norms(Z) / self._stretch

    def conjugate(self, Z: Array, alphas: Array, hint: Any = None) -> tuple[Array, Array]:
        return self.base.conjugate(Z, alphas * self.factor, hint)

    def bind(self, features: int, outputs: int) -> Penalty:
        return Scaled(self.base.bind(features, outputs), self.factor)

    def in_units(self, unit: float) -> Penalty:
        return Scaled(self.base.in_units(unit), self.factor)

    def null_space(self, dim: int) -> Array | None:
        return self.base.null_space(dim)

    def excluded(self, dim: int) -> Array:
        return self.base.excluded(dim)

    def split(self, dim: int) -> Split | None:
        split = self.base.split(dim)
        return split and split.transformed(lambda inner: Scaled(inner, self.factor))

    def face(self, w: Array) -> Any:
        return self.base.face(w)

    def count(self, W: Array) -> Array | None:
        return self.base.count(W)

    def curvature(self, w: Array) -> tuple[Array, Array] | None:
        curved = self.base.curvature(w)
        return curved and (curved[0], curved[1] * self.factor)


def unscaled(penalty: Penalty) -> tuple[Penalty, float]:
    """The penalty without its factor, and that factor."""
    return (penalty.base, penalty.factor) if isinstance(penalty, Scaled) else (penalty, 1.0)
