"""Penalties side by side."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ..._frozen import frozen
from ..._types import Array
from ..base import Penalty
from ..split import Split


@frozen
class Stack(Penalty):
    """The sum of `parts`, each of its own run of `sizes` coordinates."""

    parts: tuple[Penalty, ...]
    sizes: tuple[int, ...]

    @property
    def degree(self) -> int | None:
        return common_degree(self.parts)

    def runs(self) -> Iterator[tuple[Penalty, slice]]:
        start = 0
        for part, size in zip(self.parts, self.sizes, strict=True):
            yield part, slice(start, start + size)
            start += size

    def value(self, w: Array) -> Any:
        return sum(part.value(w[run]) for part, run in self.runs())

    def prox(self, v: Array, step: float) -> Array:
        return np.concatenate([part.prox(v[run], step) for part, run in self.runs()])

    def dual_norm(self, z: Array) -> Any:
        if self.degree == 2:
            return np.linalg.norm([part.dual_norm(z[run]) for part, run in self.runs()])
        return max(part.dual_norm(z[run]) for part, run in self.runs() if part.degree != 2)

    def conjugate(self, Z: Array, alphas: Array, hint: Any = None) -> tuple[Array, Array]:
        if hint is not None:
            return super().conjugate(Z, alphas, hint)
        # A conjugate only falls as its argument shrinks, so the least factor serves every part.
        shrinks, bounds = zip(*(part.conjugate(Z[:, run], alphas) for part, run in self.runs()), strict=True)
        return np.min(shrinks, axis=0), np.sum(bounds, axis=0)

    def split(self, dim: int) -> Split | None:
        if all(part.split(size) is None for part, size in zip(self.parts, self.sizes, strict=True)):
            return None
        splits = [Split.of(part, size) for part, size in zip(self.parts, self.sizes, strict=True)]
        matrix = sparse.block_diag([split.matrix for split in splits], format="csr")
        return Split(stacked(splits), matrix, self.null_space(dim))

    def null_space(self, dim: int) -> Array | None:
        blocks = [
            np.pad(null, ((0, 0), (run.start, dim - run.stop)))
            for part, run in self.runs()
            if (null := part.null_space(run.stop - run.start)) is not None
        ]
        return np.vstack(blocks) if blocks else None


def stacked(splits: list[Split]) -> Stack:
    return Stack(tuple(split.inner for split in splits), tuple(split.matrix.shape[0] for split in splits))


def common_degree(parts: tuple[Penalty, ...]) -> int | None:
    degrees = {part.degree for part in parts}
    return degrees.pop() if len(degrees) == 1 else None


def require_convex(operation: str, *parts: Penalty) -> None:
    for part in parts:
        if not isinstance(part, Penalty) or not part.convex:
            raise ValueError(f"{operation} needs convex penalties, got {part!r}.")
