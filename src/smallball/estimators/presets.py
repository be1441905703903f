"""`Regressor` with a well-known penalty. Each preset also takes the keywords of `Regressor`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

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
    """Ridge regression: many small coefficients. scikit-learn's alpha is this one times the row count."""

    weights: Any = None
    positive: bool = False

    def _penalty(self) -> penalties.Penalty:
        return penalties.SquaredL2(self.weights, positive=self.positive)


@dataclass(eq=False, repr=False, kw_only=True)
class GroupLasso(BaseRegressor):
    """The group lasso: few groups of features, each kept or dropped as a whole.

    `groups` and `weights` are those of `penalties.Group`. Without `groups` each feature is a group, which
    for a 2-D y is the multi-task lasso: all responses use the same few features.
    """

    groups: Any = None
    weights: Any = None

    def _penalty(self) -> penalties.Penalty:
        groups = np.arange(self.n_features_in_) if self.groups is None else self.groups
        return penalties.Group(groups, self.weights)


@dataclass(eq=False, repr=False, kw_only=True)
class Slope(BaseRegressor):
    """SLOPE: a lasso that penalizes the larger coefficients more, and ties those of correlated features.

    `q` and `weights` are those of `penalties.Slope`.
    """

    q: float = 0.1
    weights: Any = None

    def _penalty(self) -> penalties.Penalty:
        return penalties.Slope(self.weights, self.q)
