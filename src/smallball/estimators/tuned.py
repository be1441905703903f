"""The keywords, the fit and the summary of estimators that have one alpha.

As dataclasses, their subclasses get the explicit signatures that scikit-learn needs without repeating these.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from .._types import Seed
from ..fitting import MAX_ITER, TOL, fit
from ..losses import Poisson, Squared
from ..problems import Setup
from ..results import Solution
from .base import LinearModel
from .summary import certificate


@dataclass(eq=False, repr=False, kw_only=True)
class Tuned(LinearModel):
    alpha: float | str = field(default="auto", kw_only=False)
    level: float = 0.05
    tol: float | str = TOL
    max_iter: int = MAX_ITER
    random_state: Seed = 0
    verbose: bool = False

    def _solution(self, setup: Setup) -> Solution:
        return fit(
            setup,
            self.alpha,
            level=self.level,
            tol=self.tol,
            max_iter=self.max_iter,
            random_state=self.random_state,
            assessed=True,
        )

    def _keep(self, setup: Setup, solution: Solution) -> None:
        super()._keep(setup, solution)
        self.risk_, self.risk_interval_, self.loss_ = solution.risk, solution.risk_interval, setup.loss

    def _facts(self) -> dict[str, str]:
        source = f'rule "{self.alpha}"' if isinstance(self.alpha, str) else "given"
        return {
            "alpha": f"{self.alpha_:.6g} ({source})",
            "degrees of freedom": f"{self.df_:.1f}",
            **self._errors(),
            "duality gap": certificate(self),
        }

    def _errors(self) -> dict[str, str]:
        raise NotImplementedError


@dataclass(eq=False, repr=False, kw_only=True)
class TunedRegressor(RegressorMixin, Tuned):
    loss: Any = "squared"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = isinstance(self.loss, Poisson) or self.loss == "poisson"
        return tags

    def _keep(self, setup: Setup, solution: Solution) -> None:
        super()._keep(setup, solution)
        self.noise_level_ = solution.noise_level

    def _facts(self) -> dict[str, str]:
        return ({} if type(self.loss_) is Squared else {"loss": repr(self.loss_)}) | super()._facts()

    def _errors(self) -> dict[str, str]:
        return {
            "noise level": f"{self.noise_level_:.4g}",
            "error on new data": f"{self.risk_:.4g} mean squared, {np.sqrt(self.risk_):.4g} root (estimated)",
        }
