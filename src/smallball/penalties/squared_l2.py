"""Half the squared Euclidean norm."""

from dataclasses import field
from typing import Any

from .._frozen import frozen
from .coordinatewise import Coordinatewise


@frozen
class SquaredL2(Coordinatewise):
    """``sum_j weights_j w_j^2 / 2``, ridge's penalty. It favours many small coefficients.

    `weights` and `positive` are as in `L1`.
    """

    weights: Any = None
    positive: bool = field(default=False, kw_only=True)

    @property
    def shares(self) -> tuple[float, float]:
        return 0.0, 1.0
