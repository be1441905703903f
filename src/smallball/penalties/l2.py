"""The Euclidean norm."""

from typing import Any

import numpy as np

from .._frozen import frozen
from .._types import Array
from .base import Penalty


@frozen
class L2(Penalty):
    """``||w||_2``. It has ridge's path, but reaches zero at a finite alpha."""

    scales_columns = True
    vectorized = True

    def value(self, w: Array) -> Any:
        return np.linalg.norm(w, axis=-1)

    def prox(self, v: Array, step: float) -> Array:
        size = np.linalg.norm(v)
        return np.multiply(v, 1 - step / size if size > step else 0.0)

    def dual_norm(self, z: Array) -> Any:
        return self.value(z)
