"""One design for several responses."""

import numpy as np

from .._types import Array
from .base import Design


class MultiOutput(Design):
    """The map from a p x `outputs` matrix W to ``base @ W``, with both flat in C order."""

    def __init__(self, base: Design, outputs: int) -> None:
        self.base, self.outputs = base, outputs
        self.shape = (base.shape[0] * outputs, base.shape[1] * outputs)
        self.has_columns = base.has_columns

    def matvec(self, W: Array) -> Array:
        return self._join(self.base.matvec(self._split(W)), W)

    def rmatvec(self, R: Array) -> Array:
        return self._join(self.base.rmatvec(self._split(R)), R)

    def columns(self, index: Array) -> Array:
        block = np.zeros((len(index), self.base.shape[0], self.outputs))
        block[np.arange(len(index)), :, index % self.outputs] = self.base.columns(index // self.outputs)
        return block.reshape(len(index), -1)

    def _split(self, flat: Array) -> Array:
        """One row for each output of each vector."""
        length = flat.shape[-1] // self.outputs
        return flat.reshape(-1, length, self.outputs).transpose(0, 2, 1).reshape(-1, length)

    def _join(self, rows: Array, like: Array) -> Array:
        return rows.reshape(-1, self.outputs, rows.shape[-1]).transpose(0, 2, 1).reshape(*like.shape[:-1], -1)
