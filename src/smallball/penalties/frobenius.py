"""The Frobenius norm."""

from typing import Any

import numpy as np

from .._frozen import frozen
from .._types import Array
from .base import Penalty
from .l2 import L2
from .shaped import checked_shape, require_matrix


@frozen
class Frobenius(L2):
    """`L2` of the entries of a matrix of `shape`."""

    shape: tuple[int, ...]
    scales_columns = False
    vectorized = False

    def __post_init__(self) -> None:
        self._store("shape", checked_shape(self.shape, (2,)))

    def value(self, w: Array) -> Any:
        return np.linalg.norm(w)

    def bind(self, features: int, outputs: int) -> Penalty:
        require_matrix(self.shape, features, outputs)
        return self
