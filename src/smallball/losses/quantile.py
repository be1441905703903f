"""The quantile loss."""

from .._checks import number
from .._frozen import frozen
from .._types import Array
from .base import Loss


@frozen
class Quantile(Loss):
    """The pinball loss, ``max(q r, (q - 1) r)`` at ``r = y - f``. It estimates a conditional quantile.

    Parameters
    ----------
    quantile : float
        Strictly between 0 and 1. The default is the median.
    """

    quantile: float = 0.5

    of_residuals = True
    robust = True

    def __post_init__(self) -> None:
        number(self.quantile, "quantile", 0, 1)

    def value(self, f: Array, y: Array) -> Array:
        return self.gradient(f, y) * (f - y)

    def gradient(self, f: Array, y: Array) -> Array:
        return (f > y) - self.quantile

    def conjugate(self, u: Array, y: Array) -> Array:
        return u * y
