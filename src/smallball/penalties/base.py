"""The penalty protocol."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._checks import number
from .._frozen import Frozen
from .._linalg import root
from .._types import Array

if TYPE_CHECKING:
    from .split import Split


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
    #: Whether it is infinite wherever a coefficient is negative.
    positive = False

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

    def project(self, v: Array, radius: float) -> Array:
        """The point nearest to `v` whose value is at most `radius`."""
        v = self.prox(np.asarray(v, dtype=float), 0.0)
        if self.value(v) <= number(radius, "radius", closed="low"):
            return v
        most = float(self.dual_norm(v))
        while self.degree == 2 and self.value(self.prox(v, most)) > radius and most < 1e100:
            most *= 16
        return self.prox(v, root(lambda step: self.value(self.prox(v, step)) - radius, 0.0, most))

    def support(self, z: Array, rho: float = 1.0) -> float:
        """The largest ``<z, w>`` over ``value(w) <= rho``."""
        z = np.asarray(z, dtype=float)
        top = float(self.dual_norm(z))
        if self.degree or not top:
            return top * (float(np.sqrt(2 * rho)) if self.degree == 2 else rho)
        from scipy.optimize import minimize_scalar

        def bound(log_alpha: float) -> float:
            alpha = top * np.exp(log_alpha)
            shrink, conjugate = self.conjugate(z[None], np.array([alpha]))
            return float((alpha * rho + conjugate[0]) / shrink[0])

        return float(minimize_scalar(bound, bounds=(-40, 0), options={"xatol": 1e-9}).fun)

    def __call__(self, w: Array) -> Any:
        return self.value(w)

    # The calculus builds on this module, so the operators import it when they are used.
    def __add__(self, other: "Penalty") -> "Penalty":
        from .calculus.sum import add

        return add(self, other) if isinstance(other, Penalty) else NotImplemented

    def __mul__(self, factor: float) -> "Penalty":
        from .calculus.scaled import Scaled

        return Scaled(self, factor)

    __rmul__ = __mul__
    __array_ufunc__ = None  # So that a NumPy number on the left defers to `__rmul__`.

    def __truediv__(self, divisor: float) -> "Penalty":
        return self * (1 / number(divisor, "A penalty's divisor"))

    def __pow__(self, exponent: int) -> "Penalty":
        from .calculus.squared import Squared

        if exponent not in (1, 2):
            raise ValueError(f"A penalty can be squared, but not raised to the power {exponent!r}.")
        return self if exponent == 1 else Squared(self)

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
        if hint is not None:
            return hint.conjugate(Z, alphas)
        norms = self._each(self.dual_norm, Z)
        if self.degree == 2:
            return np.ones(len(Z)), ratio(norms**2, 2 * alphas)
        return shrinkage(norms, alphas), np.zeros(len(Z))

    def bind(self, features: int, outputs: int) -> "Penalty":
        """This penalty for `features` x `outputs` coefficients, or an error if it does not fit them."""
        return self

    def in_units(self, unit: float) -> "Penalty":
        """This penalty for coefficients measured in `unit`. Only a mix of degrees changes."""
        return self

    def null_space(self, dim: int) -> Array | None:
        """Rows that span the directions along which the penalty is constant.

        A penalty that writes its own `dual_norm` must write this too, if there are any. For others they are
        found from the prox, which at a huge step projects onto them.
        """
        if type(self).dual_norm is not Penalty.dual_norm:
            return None
        if dim not in self._null_spaces:
            self._null_spaces[dim] = self._find_null_space(dim)
        return self._null_spaces[dim]

    @cached_property
    def _null_spaces(self) -> dict[int, Array | None]:
        return {}

    def _find_null_space(self, dim: int) -> Array | None:
        rng, rows = np.random.default_rng(0), np.empty((0, dim))
        while len(rows) < dim:
            v = rng.standard_normal(dim)
            v -= rows @ v @ rows
            size = self.value(v)
            left = self.prox(v, 1e6 * (v @ v) / size) if 0 < size < np.inf else v * (size == 0)
            left = left - rows @ left @ rows
            if np.linalg.norm(left) <= 1e-7 * np.linalg.norm(v) or self.value(left) > 1e-9 * size:
                break
            rows = np.vstack([rows, left / np.linalg.norm(left)])
        return rows if len(rows) else None

    def excluded(self, dim: int) -> Array:
        """Which coefficients it holds at zero. Like `positive`, that still binds at alpha = 0."""
        return np.zeros(dim, bool)

    def split(self, dim: int) -> "Split | None":
        """The penalty as a simpler one of ``A @ w``, if its own prox needs iteration."""
        return None

    def lift(self, dim: int) -> "tuple[Penalty, Any] | None":
        """A simpler penalty and a matrix B, if the value is the least penalty of any c with ``B @ c = w``.

        B may be an operator. It need not reach the null space.
        """
        return None

    def relaxations(self) -> "tuple[Penalty, ...]":
        """Convex penalties whose solutions are where a non-convex one starts."""
        return ()

    def descend(self, v: Array, step: float, w: Array) -> Array:
        """A point no worse than `w` in the problem that `prox` solves. It serves non-convex penalties."""
        return self.prox(v, step)

    def restrict(self, columns: Array) -> "Penalty | None":
        """The penalty of `w[columns]` when the rest is zero. With `entry`, it unlocks working sets."""
        return None

    def entry(self, Z: Array) -> Array:
        """For each entry of each row of correlations, the alpha below which it cannot stay at zero.

        Columns that must enter together have the same value.
        """
        raise NotImplementedError

    def face(self, w: Array) -> Any:
        """Rows that span the structure that `w` has selected, if that is not simply its support."""
        return None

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
