"""The loss protocol."""

from abc import ABC, abstractmethod

from .._frozen import Frozen
from .._types import Array


class Loss(Frozen, ABC):
    """A convex function of the fitted values `f`. Every method works entry by entry, in plain NumPy."""

    @abstractmethod
    def value(self, f: Array, y: Array) -> Array:
        """The loss of each fitted value."""

    @abstractmethod
    def gradient(self, f: Array, y: Array) -> Array:
        """The derivative of `value` in `f`."""

    @abstractmethod
    def conjugate(self, u: Array, y: Array) -> Array:
        """The largest ``u * f - value(f, y)`` over `f`. It gives the duality gap."""
