"""What the theory needs to know of particular penalties. Each question has an answer for any other, too."""

from functools import singledispatch

import numpy as np
from scipy import sparse

from .._frozen import frozen
from .._types import Array
from ..penalties import (
    L1,
    L2,
    TV,
    Analysis,
    Group,
    Lp,
    Nuclear,
    Penalty,
    Slope,
    SparseGroup,
    SquaredL2,
    WeakLp,
)
from ..penalties.calculus.scaled import Scaled
from ..penalties.calculus.sum import Sum
from ..penalties.spectral import SpectralPenalty

# Jumps and singular values below this share of the largest are rounding error.
ROUNDING = 1e-10


def is_euclidean(penalty: Penalty) -> bool:
    """Whether the penalty is the Euclidean norm, or half its square."""
    return isinstance(penalty, L2) or penalty in (SquaredL2(), Lp(2))


@singledispatch
def convex_hull(penalty: Penalty) -> Penalty:
    """The penalty whose ball is the convex hull of this one's. It has the same dual norm."""
    if not penalty.convex:
        raise ValueError(
            f"A localized complexity needs the convex hull of the ball of {penalty!r}: pass that."
        )
    return penalty


@convex_hull.register
def _(penalty: Lp | SpectralPenalty) -> Penalty:
    return penalty if penalty.convex else penalty.relaxations()[0]


@convex_hull.register
def _(penalty: WeakLp) -> Penalty:
    return _WeakLpHull(penalty)


@convex_hull.register
def _(penalty: Scaled) -> Penalty:
    return penalty.factor * convex_hull(penalty.base)


@frozen
class _WeakLpHull(Penalty):
    """The dual of a weak-lp ball is a sorted l1 norm, and this is the dual of that."""

    base: WeakLp

    def value(self, w: Array) -> float:
        return float(Slope(self.base.decay(len(w))).dual_norm(w))

    def prox(self, v: Array, step: float) -> Array:
        return v - Slope(self.base.decay(len(v))).project(v, step)

    def dual_norm(self, z: Array) -> float:
        return float(self.base.dual_norm(z))


@singledispatch
def structure(penalty: Penalty, w: Array) -> float:
    """The sparsity constant of a norm at `w`, or infinity if none is known."""
    return np.inf


@structure.register
def _(penalty: L1, w: Array) -> float:
    return float(np.linalg.norm(penalty.factors(len(w))[w != 0]))


@structure.register
def _(penalty: Slope, w: Array) -> float:
    return float(np.linalg.norm(penalty.sequence(len(w))[: np.count_nonzero(w)]))


@structure.register
def _(penalty: Group, w: Array) -> float:
    return float(np.linalg.norm(penalty.factors[penalty.lengths(w) > 0]))


@structure.register
def _(penalty: SparseGroup, w: Array) -> float:
    return structure(L1(penalty.thresholds), w) + structure(Group(penalty.groups, penalty.radii), w)


@structure.register
def _(penalty: Nuclear, w: Array) -> float:
    return float((1 + np.sqrt(2)) / 2 * np.sqrt(_visible(penalty.singular_values(w)).sum()))


@structure.register
def _(penalty: Analysis, w: Array) -> float:
    rows = sparse.csr_array(penalty.A)[np.flatnonzero(_visible(penalty.A @ w))]
    count, gram = rows.shape[0], rows @ rows.T
    # The largest row sum bounds the eigenvalues of a Gram matrix too large to decompose.
    largest = np.linalg.eigvalsh(gram.toarray()) if count <= 2000 else abs(gram).sum(axis=1)
    return float(np.sqrt(count * largest.max(initial=0)))


@structure.register
def _(penalty: TV, w: Array) -> float:
    # Differences along each axis have an operator norm below 2.
    grid = penalty.grid(len(w))
    jumps = _visible(penalty.form(len(w)).matrix @ w).reshape(len(grid), -1, penalty.channels).any(axis=2)
    terms = jumps.any(axis=0) if penalty.isotropic else jumps
    return float(2 * np.sqrt(terms.sum() * sum(size > 1 for size in grid)))


@structure.register
def _(penalty: Scaled, w: Array) -> float:
    return penalty.factor * structure(penalty.base, w)


@structure.register
def _(penalty: Sum, w: Array) -> float:
    return sum(structure(part, w) for part in penalty.parts)


def _visible(values: Array) -> Array:
    return np.abs(values) > ROUNDING * np.abs(values).max()
