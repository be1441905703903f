"""The l1 norm."""

from dataclasses import field
from typing import Any

from .._frozen import frozen
from .coordinatewise import Coordinatewise


@frozen
class L1(Coordinatewise):
    """``sum_j weights_j |w_j|``, the lasso's penalty. It favours few non-zero coefficients.

    Parameters
    ----------
    weights : array of shape (features,), optional
        Used as given. 0 leaves a feature unpenalized, and inf excludes it.
    positive : bool
        Whether coefficients must be at least zero.
    """

    weights: Any = None
    positive: bool = field(default=False, kw_only=True)

    @property
    def shares(self) -> tuple[float, float]:
        return 1.0, 0.0
