"""The infimal convolution of two penalties."""

from typing import Any

import numpy as np
from scipy import sparse

from .._admm import Admm
from .._frozen import frozen
from .._types import Array
from .base import Penalty
from .calculus.scaled import Scaled
from .calculus.stack import Stack, common_degree, require_convex


@frozen
class InfConvolution(Penalty):
    """The least ``a(u) + b(v)`` over ``u + v = w``. It favours a sum of two structures.

    ``InfConvolution(0.1 * L1(), Nuclear(shape))`` is sparse plus low-rank, and `decompose` returns the parts.
    """

    a: Penalty
    b: Penalty

    def __post_init__(self) -> None:
        require_convex("InfConvolution", self.a, self.b)
        self._store("scales_columns", self.a.scales_columns and self.b.scales_columns)

    @property
    def degree(self) -> int | None:
        # A norm and a square give a Huber function, which is a square near zero.
        return common_degree((self.a, self.b))

    def decompose(self, w: Array) -> tuple[Array, Array]:
        """The two parts of `w` that attain its value."""
        w = np.asarray(w, dtype=float)
        parts = self._nearest(w.ravel(), 1.0, 0.0)
        return parts[: w.size].reshape(w.shape), w - parts[: w.size].reshape(w.shape)

    def value(self, w: Array) -> Any:
        w = np.asarray(w, dtype=float).ravel()
        return self._stack(w.size).value(self._nearest(w, 1.0, 0.0))

    def prox(self, v: Array, step: float) -> Array:
        v = np.asarray(v, dtype=float)
        return self._nearest(v.ravel(), step, 1.0).reshape(2, *v.shape).sum(axis=0) if step else v.copy()

    def _nearest(self, w: Array, step: float, slack: float) -> Array:
        """The parts of least penalty that add up to `w`: exactly, or with `slack` 1 at a squared cost."""
        if not w.any():
            return np.zeros(2 * len(w))

        def least(b: Array, rho: float) -> Array:
            return b + np.tile((w - b[: len(w)] - b[len(w) :]) / (2 + slack * rho), 2)

        stack, parts = self._stack(len(w)), np.tile(w / 2, 2)
        admm = Admm(stack.prox, None, least, parts, 0 * parts, slack or float(1 / np.abs(w).max()))
        admm.restart(step)
        admm.converge(lambda: admm.residual < 1e-11)
        return admm.parts

    def dual_norm(self, z: Array) -> Any:
        z = np.asarray(z, dtype=float).ravel()
        return self._stack(z.size).dual_norm(np.tile(z, 2))

    def conjugate(self, Z: Array, alphas: Array, hint: Any = None) -> tuple[Array, Array]:
        return self._stack(Z.shape[1]).conjugate(np.tile(Z, 2), alphas, hint)

    def bind(self, features: int, outputs: int) -> Penalty:
        return InfConvolution(self.a.bind(features, outputs), self.b.bind(features, outputs))

    def in_units(self, unit: float) -> Penalty:
        if self.degree:
            return self
        return InfConvolution(
            *(Scaled(q, 1 / unit) if q.degree == 2 else q.in_units(unit) for q in (self.a, self.b))
        )

    def null_space(self, dim: int) -> Array | None:
        spaces = [null for part in (self.a, self.b) if (null := part.null_space(dim)) is not None]
        return np.vstack(spaces) if spaces else None

    def lift(self, dim: int) -> tuple[Penalty, Any]:
        return self._stack(dim), sparse.hstack([sparse.eye_array(dim)] * 2, format="csr")

    def _stack(self, dim: int) -> Stack:
        return Stack((self.a, self.b), (dim, dim))
