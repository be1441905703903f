"""What a fit returns, in the user's units."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ._types import Array
from .losses import Loss
from .penalties import Penalty


@dataclass
class Solution:
    """A fit at one alpha.

    Attributes
    ----------
    coef : ndarray
        Flat, in C order. With several responses it holds a features x responses matrix.
    gap : float
        A bound on how far `objective` is above its minimum, in the objective's units. It is NaN for a
        non-convex penalty, which has no such bound.
    stationarity : float
        For a non-convex penalty, the relative length of one more gradient step. It is NaN otherwise.
    converged : bool
        Whether `gap` is at most `tol` times the objective of the null model, or `stationarity` at most `tol`.
    penalty, loss
        What was minimized, with any constants that were set from the data.
    df, noise_level, risk : float
        Degrees of freedom, the residuals' standard deviation, and the mean squared error on new data.
        They are estimates. `solve` computes them only when a rule chooses alpha, and they are NaN otherwise.
    risk_interval : tuple
        A 90% interval for `risk`, likewise.
    path : Path
        The solutions that were visited.
    """

    coef: Array
    intercept: Any
    alpha: float
    objective: float
    gap: float
    converged: bool
    n_iter: int
    penalty: Penalty
    loss: Loss
    path: "Path" = field(repr=False)
    stationarity: float = np.nan
    df: float = np.nan
    noise_level: float = np.nan
    risk: float = np.nan
    risk_interval: tuple[float, float] = (np.nan, np.nan)


@dataclass
class Path:
    """Fits at many alphas. Each array has one entry, or one row, for each of `alphas`.

    `coefs` is dense. It is built on first use from `stored`, which is sparse when few columns are in use.
    `df` and `risks` are NaN unless a rule or an estimator made the path.
    """

    alphas: Array
    stored: Any = field(repr=False)
    intercepts: Array
    objectives: Array
    gaps: Array
    converged: Array
    df: Array
    risks: Array
    loss: Loss

    @cached_property
    def coefs(self) -> Array:
        return self.stored.toarray() if sparse.issparse(self.stored) else np.asarray(self.stored)
