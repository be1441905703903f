"""The squared loss."""

import numpy as np

from .._frozen import frozen
from .._types import Array
from .base import Loss


@frozen
class Squared(Loss):
    """``(y - f)^2 / 2``. It estimates the conditional mean."""

    of_residuals = True

    def value(self, f: Array, y: Array) -> Array:
        return (y - f) ** 2 / 2

    def gradient(self, f: Array, y: Array) -> Array:
        return f - y

    def curvature(self, f: Array, y: Array) -> Array:
        return np.ones_like(f)

    def conjugate(self, u: Array, y: Array) -> Array:
        return u * (y + u / 2)
