"""The elastic net."""

from dataclasses import KW_ONLY, replace
from typing import Any, Self

from .._checks import number
from .._frozen import frozen
from .coordinatewise import Coordinatewise


@frozen
class ElasticNet(Coordinatewise):
    """``l1_ratio ||w||_1 + (1 - l1_ratio) ||w||^2 / (2 unit)``. It keeps correlated features together.

    `unit` is the size of coefficient at which the two parts are compared. `weights` and `positive` are as
    in `L1`, and the weights apply to both parts.
    """

    l1_ratio: float = 0.5
    _: KW_ONLY
    weights: Any = None
    positive: bool = False
    unit: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.l1_ratio, "l1_ratio", 0, 1, closed="both")
        number(self.unit, "unit")

    @property
    def shares(self) -> tuple[float, float]:
        return float(self.l1_ratio), (1 - self.l1_ratio) / self.unit

    def in_units(self, unit: float) -> Self:
        return self if self.degree else replace(self, unit=self.unit * unit)
