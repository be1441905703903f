"""`Regressor` with a well-known penalty. Each preset also takes the keywords of `Regressor`."""

from dataclasses import dataclass
from typing import Any

from .. import penalties
from .regressor import BaseRegressor


@dataclass(eq=False, repr=False, kw_only=True)
class Lasso(BaseRegressor):
    """The lasso: few non-zero coefficients. `weights` and `positive` are those of `penalties.L1`."""

    weights: Any = None
    positive: bool = False

    def _penalty(self) -> penalties.Penalty:
        return penalties.L1(self.weights, positive=self.positive)


@dataclass(eq=False, repr=False, kw_only=True)
class ElasticNet(BaseRegressor):
    """The elastic net: few non-zero coefficients, with correlated features kept together.

    When a rule chooses alpha on standardized columns, the two parts are compared at coefficients of the
    size of the spread of y, so that its unit does not matter. `penalty_` is the penalty that was used.
    """

    l1_ratio: float = 0.5
    weights: Any = None
    positive: bool = False

    def _penalty(self) -> penalties.Penalty:
        return penalties.ElasticNet(self.l1_ratio, weights=self.weights, positive=self.positive)


@dataclass(eq=False, repr=False, kw_only=True)
class Ridge(BaseRegressor):
    """Ridge regression: many small coefficients. scikit-learn's alpha is the number of rows times this one."""

    weights: Any = None
    positive: bool = False

    def _penalty(self) -> penalties.Penalty:
        return penalties.SquaredL2(self.weights, positive=self.positive)
