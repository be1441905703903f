"""The nuclear norm."""

from .._frozen import frozen
from .base import Penalty
from .l1 import L1
from .spectral import SpectralPenalty


@frozen
class Nuclear(SpectralPenalty):
    """The sum of the singular values of the coefficients, as a matrix of `shape`. It favours low rank."""

    shape: tuple[int, ...]

    @property
    def of_values(self) -> Penalty:
        return L1()
