"""A design whose rows stay with Dask's workers. Only vectors and p x p sums travel."""

import sys
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from itertools import repeat
from typing import Any

import dask
import numpy as np

from .. import _blocks, progress
from .._blocks import Moments, View
from .._types import Array, Weights
from .base import Design
from .dense import Dense

# The rows that the first pass brings home as a sample, and the most entries that they may hold.
SAMPLE_ROWS, SAMPLE_ENTRIES = 5000, 2**21
# The most entries that `columns` gathers, unless it is asked for a single column.
MOST_GATHERED = 2**25
# How many results one task adds up.
FAN_IN = 8


class DaskRows(Design):
    """A Dask array or frame, as blocks of rows. One pass gives the moments, Gram matrix and a sample."""

    gram_limit = 2000
    in_memory = False

    def __init__(self, X: Any) -> None:
        types = X.dtypes.items() if hasattr(X, "columns") else [(None, X.dtype)]
        for name, dtype in types:
            if dtype.kind not in "fiub":
                where = "X" if name is None else f"Column {name!r} of X"
                raise ValueError(f"{where} has type {dtype}, but must hold real numbers: encode or drop it.")
        if hasattr(X, "columns"):
            self.blocks, lengths, width = X.to_delayed(), [np.nan], len(X.columns)
        else:
            self.blocks, lengths, width = list(X.rechunk({1: -1}).to_delayed()[:, 0]), X.chunks[0], X.shape[1]
        self.shape = (0, width)
        self._view = View()
        self._rows: Sequence[Array | None] = [None] * len(self.blocks)
        self._glimpses: list[tuple[int, Array]] = []
        self._equal: tuple[Moments, list[Array]] | None = None
        self._weighted: tuple[Array, Moments] | None = None
        if np.isnan(lengths).any():
            self._summary()
            lengths = [length for length, _ in self._glimpses]
        self._set_lengths(lengths)

    def matvec(self, W: Array) -> Array:
        return np.concatenate(self._each(repeat(partial(_blocks.times, W))), axis=-1)

    def rmatvec(self, R: Array) -> Array:
        if R.size == self.shape[0] and (moments := self._known_moments(R.ravel())):
            return (moments.mass * moments.mean).reshape(*R.shape[:-1], -1)
        return self._total([partial(_blocks.transposed_times, part) for part in self._split(R)])

    def columns(self, index: Array) -> Array:
        if len(index) > 1 and len(index) * self.shape[0] > MOST_GATHERED:
            raise ValueError(
                f"This fit would gather {len(index):,} columns of the Dask array in one place. Use the "
                "squared loss or a larger alpha, or pass X.compute() if it fits in memory."
            )
        return np.hstack(self.subset(index)._each(repeat(_blocks.transposed)))

    def moments(self, weights: Weights) -> tuple[Array, Array]:
        mass, mean, scatter = self._moments(weights)
        return mean.copy(), np.maximum((scatter if scatter.ndim == 1 else scatter.diagonal()) / mass, 0)

    def compute_gram(self, weights: Weights) -> Array:
        mass, mean, scatter = self._moments(weights, full=True)
        return scatter + mass * np.outer(mean, mean)

    @property
    def sample(self) -> tuple[Array, Design]:
        """The positions of some evenly spread rows, and their design."""
        pieces = self._summary()[1]
        places = zip(self._starts, np.diff(self._starts), pieces, strict=False)
        rows = [start + _blocks.spread(length, len(piece)) for start, length, piece in places]
        return np.concatenate(rows), Dense(np.vstack(pieces))

    def take_rows(self, index: Array) -> Design:
        if (np.diff(index) < 0).any():
            raise ValueError("The rows of a Dask array cannot be reordered.")
        parts = np.split(index, np.searchsorted(index, self._starts[1:-1]))
        other = copy(self)
        other._rows = [
            part - start if rows is None else rows[part - start]
            for part, start, rows in zip(parts, self._starts, self._rows, strict=False)
        ]
        other._gram = other._equal = other._weighted = None
        other._set_lengths([len(part) for part in parts])
        return other

    def shifted(self, shift: Array) -> "DaskRows":
        before = self._view.shift
        view = self._view._replace(shift=shift if before is None else before + shift)
        return self._derived(view, lambda rows: rows - shift, lambda scatter: scatter)

    def subset(self, index: Array) -> "DaskRows":
        _, columns, shift = self._view
        view = View(
            None, index if columns is None else columns[index], None if shift is None else shift[index]
        )
        other = self._derived(view, lambda rows: rows[..., index], lambda s: s[np.ix_(*[index] * s.ndim)])
        other.shape = (self.shape[0], len(index))
        return other

    def _derived(
        self, view: View, rows: Callable[[Array], Array], scatter: Callable[[Array], Array]
    ) -> "DaskRows":
        """Another view of the blocks. What is known of this one carries over, which spares a pass."""

        def carried(moments: Moments) -> Moments:
            return Moments(moments.mass, rows(moments.mean), scatter(moments.scatter))

        other = copy(self)
        other._view, other._gram = view, None
        other._equal = self._equal and (carried(self._equal[0]), [rows(piece) for piece in self._equal[1]])
        other._weighted = self._weighted and (self._weighted[0], carried(self._weighted[1]))
        return other

    def _set_lengths(self, lengths: Sequence[float]) -> None:
        self._starts = np.cumsum([0, *lengths], dtype=int)
        self.shape = (int(self._starts[-1]), self.shape[1])

    def _split(self, vectors: Array) -> list[Array]:
        return np.split(vectors, self._starts[1:-1], axis=-1)

    def _summary(self, full: bool = False) -> tuple[Moments, list[Array]]:
        """The moments under weights of 1, and each block's share of the sample."""
        if self._equal is None or (full and self._equal[0].scatter.ndim == 1):
            p = self.shape[1]
            quota = -(-min(SAMPLE_ROWS, SAMPLE_ENTRIES // max(p, 1)) // len(self.blocks))
            work = partial(_blocks.summarize, None, full or p <= self.gram_limit, quota)
            self._equal = self._total([work] * len(self.blocks))
        return self._equal

    def _moments(self, weights: Weights, full: bool = False) -> Moments:
        if not isinstance(weights, np.ndarray):
            mass, mean, scatter = self._summary(full)[0]
            return Moments(mass * weights, mean, scatter * weights)
        moments = self._known_moments(weights)
        if moments is None or (full and moments.scatter.ndim == 1):
            full = full or self.shape[1] <= self.gram_limit
            moments, _ = self._total(
                [partial(_blocks.summarize, part, full, 0) for part in self._split(weights)]
            )
            self._weighted = weights.copy(), moments
        return moments

    def _known_moments(self, weights: Array) -> Moments | None:
        if self._equal is not None and (weights == weights[0]).all():
            return self._moments(float(weights[0]))
        return self._weighted[1] if self._weighted and np.array_equal(weights, self._weighted[0]) else None

    def _each(self, works: Any) -> list[Any]:
        """One pass, which returns the result of each block."""
        return self._run(self._visits(works))

    def _total(self, works: Any) -> Any:
        """One pass, whose results the workers add up."""
        tasks = self._visits(works)
        while len(tasks) > 1:
            tasks = [dask.delayed(_blocks.add)(*tasks[k : k + FAN_IN]) for k in range(0, len(tasks), FAN_IN)]
        return self._run(tasks)[0]

    def _visits(self, works: Any) -> list[Any]:
        return [
            dask.delayed(partial(_blocks.visit, self._view._replace(rows=rows), work), pure=False)(block)
            for block, rows, work in zip(self.blocks, self._rows, works, strict=False)
        ]

    def _run(self, tasks: list[Any]) -> list[Any]:
        progress.report("a pass over {:,} blocks", len(self.blocks))
        # Vectors travel in the graph. Scattered ones would not be computed again if their worker were lost.
        quiet = {"distributed.admin.large-graph-warning-threshold": "1 TB"}
        with dask.config.set(quiet if "distributed" in sys.modules else {}):
            visits = dask.compute(*tasks)
        glimpses = [glimpse for some, _ in visits for glimpse in some]
        if not self._glimpses:
            self._glimpses += glimpses
        for (length, now), (before, then) in zip(glimpses, self._glimpses, strict=True):
            if length != before or not np.allclose(now, then, 1e-6, 0, equal_nan=True):
                raise ValueError(
                    "The rows of X change from one pass to the next, as they can after a shuffle or a merge, "
                    "so they cannot be matched with y. Persist the data first, or write them to Parquet."
                )
        return [result for _, result in visits]
