"""Sums of penalties."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..._frozen import frozen
from ..._types import Array
from ..base import Penalty
from ..coordinatewise import Coordinatewise
from ..elastic_net import ElasticNet
from ..l1 import L1
from ..split import Composite, Split
from ..tv import TV
from .scaled import Scaled, unscaled
from .stack import common_degree, require_convex, stacked


def add(a: Penalty, b: Penalty) -> Penalty:
    """``a + b``. Sums of l1 and ridge terms become an elastic net, which has exact solvers."""
    require_convex("A sum", a, b)
    parts = (*_terms(a), *_terms(b))
    shares = np.zeros(2)
    for base, factor in map(unscaled, parts):
        if not isinstance(base, Coordinatewise) or base.weights is not None or base.positive:
            return Sum(parts)
        shares += factor * np.array(base.shares)
    return Scaled(ElasticNet(float(shares[0] / shares.sum())), float(shares.sum()))


def _terms(penalty: Penalty) -> tuple[Penalty, ...]:
    base, factor = unscaled(penalty)
    if not isinstance(base, Sum):
        return (penalty,)
    return base.parts if factor == 1 else tuple(Scaled(part, factor) for part in base.parts)


@frozen
class Sum(Composite):
    """The sum of `parts`. It favours their structures all at once."""

    parts: tuple[Penalty, ...]

    def __post_init__(self) -> None:
        self._store("scales_columns", all(part.scales_columns for part in self.parts))
        self._store("positive", any(part.positive for part in self.parts))

    def __repr__(self) -> str:
        return f"({' + '.join(map(repr, self.parts))})"

    @property
    def degree(self) -> int | None:
        return common_degree(self.parts)

    def value(self, w: Array) -> Any:
        return sum(part.value(w) for part in self.parts)

    def prox(self, v: Array, step: float) -> Array:
        if self._fused is None:
            return super().prox(v, step)
        return self._fused[0].prox(self._fused[1].prox(v, step), step)

    def dual_norm(self, z: Array) -> Any:
        return super().dual_norm(z) if self.degree else self._kinked.dual_norm(z)

    def dual_norms(self, Z: Array) -> Array:
        return super().dual_norms(Z) if self.degree else self._kinked.dual_norms(Z)

    def bind(self, features: int, outputs: int) -> Penalty:
        return Sum(tuple(part.bind(features, outputs) for part in self.parts))

    def in_units(self, unit: float) -> Penalty:
        if self.degree:
            return self
        return Sum(
            tuple(Scaled(part, 1 / unit) if part.degree == 2 else part.in_units(unit) for part in self.parts)
        )

    def null_space(self, dim: int) -> Array | None:
        common = None
        for part in self.parts:
            if (null := part.null_space(dim)) is None:
                return None
            basis = np.linalg.qr(null.T)[0].T
            if common is not None:
                left, values, _ = np.linalg.svd(basis - basis @ common.T @ common, full_matrices=False)
                basis = left.T[values < 1e-9] @ basis
            if not len(basis):
                return None
            common = basis
        return common

    def excluded(self, dim: int) -> Array:
        return np.logical_or.reduce([part.excluded(dim) for part in self.parts])

    def split(self, dim: int) -> Split | None:
        return None if self._fused else self.form(dim)

    def build_split(self, dim: int) -> Split:
        # The first part that copies w gives the answer, so constraints and exact zeros go first.
        def priority(part: Penalty) -> tuple[bool, bool]:
            base = unscaled(part)[0]
            return not base.positive, not isinstance(base, Coordinatewise) or base.degree == 2

        splits = [Split.of(part, dim) for part in sorted(self.parts, key=priority)]
        starts = np.cumsum([0] + [split.matrix.shape[0] for split in splits])
        copies = (
            slice(start + split.exact.start, start + split.exact.stop)
            for start, split in zip(starts, splits, strict=False)
            if split.exact is not None
        )
        matrix = sparse.vstack([split.matrix for split in splits], format="csr")
        return Split(stacked(splits), matrix, self.null_space(dim), next(copies, None))

    def face(self, w: Array) -> Any:
        """For the fused lasso, the flat pieces that are not zero."""
        if self._fused is None or not w.any():
            return None
        pieces = self._fused[1].face(w)
        return pieces[np.flatnonzero(pieces @ w)]

    def count(self, W: Array) -> Array | None:
        if self._fused is None:
            return None
        return np.count_nonzero((np.diff(W, prepend=0) != 0) & (W != 0), axis=-1)

    @cached_property
    def _fused(self) -> tuple[Penalty, Penalty] | None:
        """The l1 and the 1-D TV term of a fused lasso, whose prox is one after the other."""
        for first, second in (self.parts, self.parts[::-1]) if len(self.parts) == 2 else ():
            l1, tv = unscaled(first)[0], unscaled(second)[0]
            if isinstance(l1, L1) and l1.weights is None and isinstance(tv, TV) and tv.is_chain:
                return first, second
        return None

    @cached_property
    def _kinked(self) -> Penalty:
        """The terms that have a slope at zero. They alone decide where the solution vanishes."""
        kinks: list[Penalty] = []
        for part in self.parts:
            base, factor = unscaled(part)
            if part.degree is None and isinstance(base, Coordinatewise):
                kinks.append(Scaled(L1(base.weights, positive=base.positive), factor * base.shares[0]))
            elif part.degree == 1:
                kinks.append(part)
        return kinks[0] if len(kinks) == 1 else Sum(tuple(kinks))
