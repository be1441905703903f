"""The penalty protocol."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from .._frozen import Frozen
from .._types import Array


class Penalty(Frozen, ABC):
    """A function of a flat coefficient vector. For a norm, `value` and `prox` are enough.

    The other methods are optional. They declare structure that makes fits exact or fast.
    """

    #: Whether the penalty is convex, so that a duality gap exists.
    convex = True
    #: Whether it measures the size of coefficients, so that `standardize="auto"` scales the columns.
    scales_columns = False
    #: Whether `value` and `dual_norm` accept a stack of vectors, one in each row.
    vectorized = False

    @property
    def degree(self) -> int | None:
        """1 for a norm or semi-norm, 2 for half the square of one, None for a mix."""
        return 1

    @abstractmethod
    def value(self, w: Array) -> Any:
        """The penalty of `w`."""

    def prox(self, v: Array, step: float) -> Array:
        """The minimizer of ``||w - v||^2 / 2 + step * value(w)``."""
        raise NotImplementedError(f"{type(self).__name__} has no prox.")

    def dual_norm(self, z: Array) -> Any:
        """The largest ``<z, w>`` over ``value(w) <= 1``, ignoring the part of `z` in the null space.

        For a penalty of degree 2 this is the dual of the norm that is squared.
        """
        z = np.asarray(z, dtype=float)
        null = self.null_space(z.size)
        if null is not None:
            z = z - np.linalg.lstsq(null.T, z)[0] @ null
        # Each ratio is a lower bound, and the prox at that step points to a better one.
        x, best = z, 0.0
        for _ in range(100):
            size = self.value(x)
            if not size > 0 or (ratio := z @ x / size) <= best * (1 + 1e-14):
                break
            best, x = ratio, self.prox(z, ratio)
        # The prox vanishes exactly from the dual norm on, which confirms an upper bound.
        for excess in 10.0 ** np.arange(-13, 1):
            if not best or self.value(self.prox(z, best * (1 + excess))) <= 1e-12 * self.value(z):
                return best * (1 + excess)
        return np.inf

    def __call__(self, w: Array) -> Any:
        return self.value(w)

    def values(self, W: Array) -> Array:
        """`value` of each row."""
        return self._each(self.value, W)

    def dual_norms(self, Z: Array) -> Array:
        """`dual_norm` of each row."""
        return self._each(self.dual_norm, Z)

    def _each(self, method: Callable[[Array], Any], rows: Array) -> Array:
        return method(rows) if self.vectorized else np.array([method(row) for row in rows], dtype=float)

    def conjugate(self, Z: Array, alphas: Array, hint: Any = None) -> tuple[Array, Array]:
        """For each row z: a factor t in [0, 1], and an upper bound on the conjugate of alpha * value at t z.

        `hint` is what the solver knows of the dual solution, for penalties without a cheap dual norm.
        """
        norms = self.dual_norms(Z)
        if self.degree == 2:
            return np.ones(len(Z)), ratio(norms**2, 2 * alphas)
        return shrinkage(norms, alphas), np.zeros(len(Z))

    def bind(self, features: int, outputs: int) -> "Penalty":
        """This penalty for a `features` x `outputs` matrix of coefficients, or an error if it does not fit."""
        return self

    def in_units(self, unit: float) -> "Penalty":
        """This penalty for coefficients measured in `unit`. Only a mix of degrees changes."""
        return self

    def null_space(self, dim: int) -> Array | None:
        """Rows that span the directions along which the penalty is constant."""
        return None

    def restrict(self, columns: Array) -> "Penalty | None":
        """The penalty of `w[columns]` when the rest is zero. With `entry`, it unlocks working sets."""
        return None

    def entry(self, Z: Array) -> Array:
        """For each entry of each row of correlations, the alpha below which it cannot stay at zero.

        Columns that must enter together have the same value.
        """
        raise NotImplementedError

    def count(self, W: Array) -> Array | None:
        """The dimension of the face of each row, if the penalty is linear on its faces."""
        return None

    def curvature(self, w: Array) -> tuple[Array, Array] | None:
        """The support of `w` and the Hessian there (or its diagonal), if the penalty is smooth on it."""
        return None


def ratio(top: Array, bottom: float | Array) -> Array:
    """`top / bottom` for non-negative numbers, with 0 / 0 = 0 and x / 0 = inf."""
    with np.errstate(divide="ignore", over="ignore"):
        return top / np.where(top == 0, 1.0, bottom)


def shrinkage(norms: Array, alphas: Array) -> Array:
    """The largest factors, up to 1, that bring `norms` within `alphas`."""
    return np.divide(alphas, norms, out=np.ones(len(norms)), where=norms > alphas)
