"""What a fit returns, in the user's units."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ._types import Array
from .penalties import Penalty


@dataclass
class Solution:
    """A fit at one alpha.

    Attributes
    ----------
    coef : ndarray
        Flat, in C order. With several responses it holds a features x responses matrix.
    gap : float
        A bound on how far `objective` is above its minimum, in the objective's units.
    converged : bool
        Whether `gap` is at most `tol` times the objective of the null model.
    penalty : Penalty
        The penalty that `alpha` multiplies.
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
    df: float
    noise_level: float
    risk: float
    risk_interval: tuple[float, float]
    penalty: Penalty
    path: "Path" = field(repr=False)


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

    @cached_property
    def coefs(self) -> Array:
        return self.stored.toarray() if sparse.issparse(self.stored) else np.asarray(self.stored)
