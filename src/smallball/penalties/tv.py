"""Total variation on a line, an image or a volume."""

import math
from dataclasses import field, replace
from typing import Any

import numpy as np
from scipy import sparse

from .._checks import number
from .._frozen import frozen
from .._types import Array
from .base import Penalty
from .l1 import L1
from .shaped import checked_shape, require_size
from .split import Composite, Split
from .tv_chain import chain_prox


@frozen
class TV(Composite):
    """The total size of the differences between neighbours. It favours flat regions, and ignores a constant.

    Parameters
    ----------
    shape : tuple of 1 to 3 integers, optional
        The grid that the coefficients fill in C order. By default they form a line.
    isotropic : bool
        Whether a point's differences along the axes count by their Euclidean length, or by their sum.
    channels : int
        Values at each point, such as colours or responses. They come last, and share their edges.
    """

    shape: tuple[int, ...] | None = None
    isotropic: bool = True
    channels: int = field(default=1, kw_only=True)

    def __post_init__(self) -> None:
        self._store("channels", int(number(self.channels, "channels", 1, closed="low")))
        if self.shape is not None:
            self._store("shape", checked_shape(self.shape, (1, 2, 3)))

    @property
    def is_chain(self) -> bool:
        """Whether the coefficients form one line, where everything is exact."""
        return self.channels == 1 and (self.shape is None or max(self.shape) == math.prod(self.shape))

    def grid(self, dim: int) -> tuple[int, ...]:
        shape = self.shape or (dim // self.channels,)
        require_size((*shape, self.channels) if self.channels > 1 else shape, dim)
        return shape

    def value(self, w: Array) -> Any:
        w = np.asarray(w, dtype=float).ravel()
        if self.is_chain:
            return np.abs(np.diff(w.reshape(self.grid(w.size)).ravel())).sum()
        split = self.form(w.size)
        return split.inner.value(split.matrix @ w)

    def prox(self, v: Array, step: float) -> Array:
        if not self.is_chain:
            return super().prox(v, step)
        line = np.require(v, float, ["C", "W"]).ravel()
        # Past this step the answer is the mean anyway, and a larger one would only cost digits.
        most = len(line) * float(np.ptp(line))
        return (chain_prox(line, min(float(step), most)) if step else line.copy()).reshape(np.shape(v))

    def dual_norm(self, z: Array) -> Any:
        return self.dual_norms(np.reshape(z, (1, -1)))[0] if self.is_chain else super().dual_norm(z)

    def dual_norms(self, Z: Array) -> Array:
        if not self.is_chain:
            return super().dual_norms(Z)
        return np.abs(np.cumsum(Z - Z.mean(axis=1, keepdims=True), axis=1)).max(axis=1)

    def bind(self, features: int, outputs: int) -> Penalty:
        shared = outputs > 1 and (self.shape is None or math.prod(self.shape) * self.channels == features)
        penalty = replace(self, channels=self.channels * outputs) if shared else self
        penalty.grid(features * outputs)
        return penalty

    def null_space(self, dim: int) -> Array:
        return np.tile(np.eye(self.channels), dim // self.channels)

    def split(self, dim: int) -> Split | None:
        return None if self.is_chain else self.form(dim)

    def build_split(self, dim: int) -> Split:
        return Differences(self.grid(dim), self.channels, self.isotropic, self.null_space(dim))

    def lift(self, dim: int) -> tuple[Penalty, Any] | None:
        return (L1(), Steps(dim)) if self.is_chain and dim > 1 else None

    def face(self, w: Array) -> Any:
        """The indicators of the flat regions."""
        from scipy.sparse.csgraph import connected_components

        differences = self.form(len(w)).matrix
        sizes = np.abs(differences @ w)
        links = differences[np.flatnonzero(sizes <= (0 if self.is_chain else 1e-4) * sizes.max())]
        _, regions = connected_components(links.T @ links, directed=False)
        return sparse.csr_array((np.ones(len(w)), (regions, np.arange(len(w)))))

    def count(self, W: Array) -> Array | None:
        return np.count_nonzero(np.diff(W), axis=-1) if self.is_chain else None


class Steps:
    """The operator from the jumps of a line to its values."""

    def __init__(self, dim: int) -> None:
        self.shape = (dim, dim - 1)

    def __matmul__(self, jumps: Array) -> Array:
        return np.cumsum(np.insert(jumps, 0, 0, axis=0), axis=0)

    def __rmatmul__(self, rows: Array) -> Array:
        return np.cumsum(rows[..., :0:-1], axis=-1)[..., ::-1]

    __array_ufunc__ = None


@frozen
class _Lengths(Penalty):
    """The sum of the lengths of differences, stored by axis, point and channel."""

    axes: int
    channels: int
    isotropic: bool

    def _lengths(self, u: Array) -> Array:
        u = u.reshape(self.axes, -1, self.channels)
        squares = np.einsum("apc,apc->p" if self.isotropic else "apc,apc->ap", u, u)
        return np.sqrt(squares)[..., None]

    def value(self, w: Array) -> Any:
        return self._lengths(w).sum()

    def prox(self, v: Array, step: float) -> Array:
        kept = 1 - step / np.maximum(self._lengths(v), step or 1.0)
        return (v.reshape(self.axes, -1, self.channels) * kept).ravel()

    def dual_norm(self, z: Array) -> Any:
        return self._lengths(z).max()


class Differences(Split):
    """Forward differences on a grid, zero at its far edges. The cosine transform solves for them."""

    def __init__(self, shape: tuple[int, ...], channels: int, isotropic: bool, null: Array) -> None:
        self.shape = (*shape, channels)
        index = np.arange(math.prod(self.shape), dtype=np.int32).reshape(self.shape)
        # Each row takes a point from its next neighbour. At the edge that is the point itself.
        ahead = [
            index.take(np.minimum(np.arange(1, size + 1), size - 1), axis) for axis, size in enumerate(shape)
        ]
        pairs = np.stack(
            [np.broadcast_to(index, (len(shape), *self.shape)), np.array(ahead)], axis=-1
        ).ravel()
        entries = (
            np.tile([-1.0, 1.0], len(pairs) // 2),
            pairs,
            np.arange(0, len(pairs) + 1, 2, dtype=np.int32),
        )
        matrix = sparse.csr_array(entries, shape=(len(pairs) // 2, index.size))
        super().__init__(_Lengths(len(shape), channels, isotropic), matrix, null)

    def solve_normal(self, b: Array, shift: float = 0.0) -> Array:
        from scipy import fft

        axes = range(len(self.shape) - 1)
        waves = np.ix_(*(4 * np.sin(np.pi / 2 * np.arange(size) / size) ** 2 for size in self.shape[:-1]))
        spectrum = sum(waves, np.array(shift))[..., None]
        spectrum.flat[0] = shift or np.inf
        transform = fft.dctn(b.reshape(self.shape), axes=axes)
        transform /= spectrum
        return fft.idctn(transform, axes=axes, overwrite_x=True).ravel()
