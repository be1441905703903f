"""The design of denoising."""

import numpy as np

from .._types import Array
from .adjusted import Adjusted
from .base import Design


class Identity(Design):
    """Each coefficient is observed once, as it is."""

    has_columns = False
    gram_limit = 0

    def __init__(self, size: int) -> None:
        self.shape = (size, size)

    def matvec(self, W: Array) -> Array:
        return np.array(W)

    def rmatvec(self, R: Array) -> Array:
        return np.array(R)


def is_identity(design: Design) -> bool:
    """Whether `design` is the identity, perhaps with the penalty's null space projected out."""
    return isinstance(design.base if isinstance(design, Adjusted) else design, Identity)
