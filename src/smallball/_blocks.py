"""What a Dask worker does with one block of rows. It needs only NumPy, so that workers stay small."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ._linalg import slices
from ._types import Array


class View(NamedTuple):
    """The part of a block that is in use, less a `shift` in every row."""

    rows: Array | None = None
    columns: Array | None = None
    shift: Array | None = None


class Moments(NamedTuple):
    """Weighted sums about the mean, which do not cancel. `scatter` is a matrix, or only its diagonal."""

    mass: float
    mean: Array
    scatter: Array

    def __add__(self, other: Any) -> "Moments":
        if not (self.mass and other.mass):
            return self if self.mass else other
        mass = self.mass + other.mass
        with np.errstate(invalid="ignore", over="ignore"):
            step = other.mean - self.mean
            between = _square(step, self.scatter.ndim == 2) * (self.mass * other.mass / mass)
            return Moments(
                mass, self.mean + step * (other.mass / mass), self.scatter + other.scatter + between
            )


def visit(view: View, work: Callable[[Any], Any], block: Any) -> tuple[list[tuple[int, Array]], Any]:
    """The block's length and a few entries, to know it by in the next pass, and the result of `work`."""
    if hasattr(block, "to_numpy"):
        block = block.to_numpy(float, na_value=np.nan)
    elif hasattr(block, "tocsr"):
        block = block.tocsr()
    elif np.ma.isMaskedArray(block):
        block = np.ma.filled(block.astype(float), np.nan)
    glimpse = block.shape[0], _dense(block[spread(block.shape[0], 8)][:, spread(block.shape[1], 16)])
    if view.rows is not None:
        block = block[view.rows]
    if view.columns is not None:
        block = block[:, view.columns]
    with np.errstate(invalid="ignore", over="ignore"):
        return [glimpse], work(block if view.shift is None else _dense(block) - view.shift)


def add(*visits: tuple[list[Any], Any]) -> tuple[list[Any], Any]:
    """Join the results of `visit`. Lists stay in the order of the blocks."""
    return [glimpse for glimpses, _ in visits for glimpse in glimpses], _sum([result for _, result in visits])


def _sum(terms: list[Any]) -> Any:
    if type(terms[0]) is tuple:
        return tuple(_sum(list(each)) for each in zip(*terms, strict=True))
    return sum(terms[1:], terms[0])


def spread(count: int, most: int) -> Array:
    """Up to `most` evenly spaced positions."""
    return np.linspace(0, count - 1, min(count, most)).astype(int)


def times(W: Array, block: Any) -> Array:
    return np.asarray(block @ W.T).T


def transposed_times(R: Array, block: Any) -> Array:
    return np.asarray(block.T @ R.T).T


def transposed(block: Any) -> Array:
    return _dense(block).T


def summarize(weights: Array | None, full: bool, quota: int, block: Any) -> tuple[Moments, list[Array]]:
    """The moments of a block, with the whole scatter matrix if `full`, and `quota` of its rows."""
    n, p = block.shape
    total = Moments(0.0, np.zeros(p), np.zeros((p, p) if full else p))
    for part in slices(n, p, max(2**17, 2 * p * p * full)):
        rows = _dense(block[part])
        share = np.ones(len(rows)) if weights is None else weights[part]
        if mass := float(share.sum()):
            origin = rows[share.argmax()]
            rows = rows - origin
            step = share @ rows / mass
            if weights is not None:
                rows *= np.sqrt(share)[:, None]
            squares = rows.T @ rows if full else np.einsum("ij,ij->j", rows, rows)
            total += Moments(mass, origin + step, squares - mass * _square(step, full))
    return total, [_dense(block[spread(n, quota)])]


def _square(vector: Array, full: bool) -> Array:
    return np.outer(vector, vector) if full else vector**2


def _dense(block: Any) -> Array:
    return np.asarray(block.toarray() if hasattr(block, "toarray") else block, dtype=float)
