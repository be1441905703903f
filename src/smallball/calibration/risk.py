"""Noise level and error on new data, estimated from one fit."""

from typing import NamedTuple

import numpy as np

from .._linalg import slices
from .._types import Array
from ..solvers import Stretch


class Assessment(NamedTuple):
    """One entry for each solution. Where no residual degree of freedom is left, the estimates are infinite."""

    #: Degrees of freedom, unpenalized directions included.
    df: Array
    #: The variance of the residuals, corrected for df.
    variances: Array
    #: The estimated mean squared error on new data.
    risks: Array
    #: The logarithm of the risk, plus its own uncertainty. The rule "auto" minimizes it.
    criteria: Array
    #: What the fit explains, over what its degrees of freedom would explain of noise. It is 1 at "local".
    evidences: Array
    #: Residual degrees of freedom.
    spares: Array


def assess(stretch: Stretch, penalized_df: Array) -> Assessment:
    data = stretch.problem.data
    n, df = len(data.y), penalized_df + data.n_free
    mass = np.sum(data.weights) if np.ndim(data.weights) else n * data.weights
    errors = 2 * stretch.losses / mass
    with np.errstate(divide="ignore", invalid="ignore"):
        if np.ndim(data.weights):
            rows, left, risks = _weighted(stretch, df, np.asarray(data.weights) / mass)
        else:
            rows, left = n, 1 - df / n
            risks = errors / left**2
        usable = left > 1e-9
        variances, risks = np.where(usable, errors / left, np.inf), np.where(usable, risks, np.inf)
        criteria = np.log(np.maximum(risks, np.finfo(float).tiny)) + 2 * np.sqrt(2 / (rows * np.abs(left)))
        absorbed = (1 - left) * penalized_df / np.maximum(df, 1e-300)
        evidences = np.where(penalized_df > 0, stretch.alignments / mass / (variances * absorbed), np.inf)
    return Assessment(df, variances, risks, criteria, evidences, rows * left)


def _weighted(stretch: Stretch, df: Array, weights: Array) -> tuple[float, Array, Array]:
    """The effective number of rows, the share of noise left in the residuals, and the leave-one-out error.

    A row of weight s has a leverage near ``s t / (1 + s t)``, with t such that these add up to df. Equal
    weights give generalized cross-validation, and a row fades out smoothly as its weight goes to zero.
    """
    left, risks = np.empty(len(df)), np.empty(len(df))
    for part in slices(len(df), len(weights)):
        target = np.minimum(df[part, None], len(weights) - 1e-12)
        t = target.copy()
        for _ in range(200):  # Newton's method rises to the root of a concave function.
            kept = 1 / (1 + weights * t)
            missing = target - (1 - kept).sum(axis=1, keepdims=True)
            if missing.max() < 1e-9:
                break
            t += missing / (kept**2 @ weights)[:, None]
        left[part] = kept @ weights
        risks[part] = (stretch.problem.data.scores(stretch.coefs[part]) / kept) ** 2 @ weights
    return 1 / (weights @ weights), left, risks
