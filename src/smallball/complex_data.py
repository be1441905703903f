"""Complex problems as real ones, with real and imaginary parts side by side."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from ._types import Array
from .designs import is_matrix_free
from .designs.operator import require_adjoint
from .penalties import L1, L2, TV, Group, Penalty, SquaredL2
from .penalties.calculus.scaled import Scaled
from .penalties.calculus.squared import Squared
from .penalties.calculus.sum import Sum
from .results import Path, Solution


def is_complex(X: Any, y: Any) -> bool:
    return np.iscomplexobj(y) or getattr(getattr(X, "dtype", None), "kind", "") == "c"


def as_real(values: Any) -> Array:
    """Each complex number as two real ones, along the last axis."""
    return np.ascontiguousarray(values, dtype=complex).view(float)


def as_complex(values: Array) -> Array:
    return np.ascontiguousarray(values, dtype=float).view(complex)


def real_problem(X: Any, y: Any, penalty: Penalty, real_coefficients: bool) -> tuple[Any, Array, Penalty]:
    """The same objective over twice the rows. The root of 2 keeps the mean a mean over complex rows."""
    if np.ndim(y) != 1 or len(X.shape) != 2 or len(y) != X.shape[0]:
        raise ValueError(
            f"With complex data y must have one entry for each row of X, got {np.shape(y)} and {X.shape}."
        )
    operator = X if is_matrix_free(X) else aslinearoperator(X if sparse.issparse(X) else np.asarray(X))
    require_adjoint(operator, complex)
    (n, p), root = operator.shape, np.sqrt(2)

    def forward(w: Array) -> Array:
        return root * as_real(
            np.ravel(operator.matvec(w.astype(complex) if real_coefficients else as_complex(w)))
        )

    def adjoint(r: Array) -> Array:
        z = np.ravel(operator.rmatvec(as_complex(r)))
        return root * (z.real if real_coefficients else as_real(z))

    real = LinearOperator((2 * n, p if real_coefficients else 2 * p), forward, adjoint, dtype=float)
    return real, root * as_real(y), penalty if real_coefficients else of_moduli(penalty.bind(p, 1), p)


def of_moduli(penalty: Penalty, dim: int) -> Penalty:
    """The penalty of `dim` complex coefficients, with the modulus in place of the absolute value."""
    match penalty:
        case Scaled():
            return Scaled(of_moduli(penalty.base, dim), penalty.factor)
        case Squared():
            return Squared(of_moduli(penalty.base, dim))
        case Sum():
            return Sum(tuple(of_moduli(part, dim) for part in penalty.parts))
        case L1(positive=False):
            return Group(np.repeat(np.arange(dim), 2), penalty.factors(dim))
        case Group():
            return Group(np.repeat(penalty.groups, 2), penalty.factors)
        case TV():
            return replace(penalty, channels=2 * penalty.channels)
        case SquaredL2(positive=False):
            return penalty.bind(dim, 2)
        case L2():
            return L2()
    raise ValueError(
        f"Complex coefficients work with L1, L2, SquaredL2, Group, TV and their sums, not {penalty!r}."
    )


def complex_path(path: Path) -> Path:
    return replace(path, stored=as_complex(path.coefs))


def complex_solution(solution: Solution) -> Solution:
    return replace(solution, coef=as_complex(solution.coef), path=complex_path(solution.path))
