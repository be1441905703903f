"""The Schatten norms."""

from functools import cached_property

from .._frozen import frozen
from .base import Penalty
from .lp import Lp
from .nuclear import Nuclear
from .spectral import SpectralPenalty


@frozen
class Schatten(SpectralPenalty):
    """`Lp` of the singular values of a matrix of `shape`. Below p = 1 it is not convex."""

    p: float
    shape: tuple[int, ...]

    @cached_property
    def of_values(self) -> Penalty:
        return Lp(self.p)

    def relaxations(self) -> tuple[Penalty, ...]:
        return (Nuclear(self.shape),)
