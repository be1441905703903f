"""Noise level and error on new data, estimated from one fit."""

from typing import NamedTuple

import numpy as np

from .._linalg import slices
from .._types import Array
from ..losses import Logistic, Multinomial
from ..problems import DataTerm
from ..problems.smooth_term import SmoothTerm
from ..solvers import Stretch

# With this many rows for each degree of freedom, no row has leverage enough to be treated on its own.
AMPLE = 100
# The criterion for classes: what is added to the log-loss, and the charge on a fit that separates them.
CLASS_NOISE, SATURATION = 0.3, 0.06
# Below this total log-loss the classes are separated, and no row is left to tell the error on new data.
SEPARATED = 0.01


class Assessment(NamedTuple):
    """One entry for each solution. Where no residual freedom is left, the estimates are infinite."""

    #: Degrees of freedom, unpenalized directions included.
    df: Array
    #: The variance of the residuals, corrected for df.
    variances: Array
    #: The estimated mean squared error on new data, or the log-loss if the response is a class.
    risks: Array
    #: The logarithm of the risk, plus its own uncertainty. The rule "auto" minimizes it.
    criteria: Array
    #: What the fit explains, over what its degrees of freedom would explain of noise. It is 1 at "local".
    evidences: Array
    #: Residual degrees of freedom.
    spares: Array


def assess(stretch: Stretch, penalized_df: Array) -> Assessment:
    data = stretch.problem.data
    if isinstance(data, SmoothTerm):
        parts = slices(len(penalized_df), len(data.y))
        blocks = [_any_loss(data, stretch.coefs[k], penalized_df[k], stretch.alignments[k]) for k in parts]
        return Assessment(*np.hstack(blocks))
    n, df = len(data.y), penalized_df + data.n_free
    mass = np.sum(data.weights) if np.ndim(data.weights) else n * data.weights
    errors = 2 * stretch.losses / mass
    with np.errstate(divide="ignore", invalid="ignore"):
        left, rows = noise_left(data, df), float(n)
        risks, spares = errors / left**2, rows * left
        if np.ndim(data.weights):
            rows = mass**2 / np.vecdot(data.weights, data.weights)
            spares = rows * left
            if rows < AMPLE * df.max():
                risks, carriers = _weighted_risks(stretch, df)
                risks, spares = risks / mass, np.clip(carriers, spares, rows)
        usable = left > 1e-9
        variances, risks = np.where(usable, errors / left, np.inf), np.where(usable, risks, np.inf)
        criteria = np.log(np.maximum(risks, np.finfo(float).tiny)) + 2 * np.sqrt(2 / np.abs(spares))
        absorbed = (1 - left) * penalized_df / np.maximum(df, 1e-300)
        evidences = np.where(penalized_df > 0, stretch.alignments / mass / (variances * absorbed), np.inf)
    return Assessment(df, variances, risks, criteria, evidences, spares)


def left_out(data: SmoothTerm, W: Array, df: Array) -> tuple[Array, Array, Array, Array]:
    """Fitted values, the loss's gradient there, each row's fit without that row, and its `_reach`."""
    F, gradients = data.settle(W)
    # The classes of one observation leave together, and their leverages overlap.
    overlap = data.loss.classes / (data.loss.classes - 1) if isinstance(data.loss, Multinomial) else 1
    reach = _reach(data.curvatures(F) * (data.weights * overlap), df * overlap)
    return F, gradients, F + np.where(np.isfinite(reach), reach, 0)[:, None] * data.weights * gradients, reach


def _any_loss(data: SmoothTerm, W: Array, penalized_df: Array, alignments: Array) -> Array:
    """The fields of an `Assessment`, with the score and the curvature in place of the residual and 1."""
    loss, n, df = data.loss, len(data.y), penalized_df + data.n_free
    weights = np.full(n, data.weights)
    mass, classes = weights.sum(), loss.classes if isinstance(loss, Multinomial) else 1
    independent = 1 - 1 / classes if classes > 1 else 1
    left = 1 - df / (n * independent)
    spares = left * independent * mass**2 / (weights @ weights)
    F, gradients, held, reach = left_out(data, W, df)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        losses = loss.value(held, loss.hedged(data.y))
        if loss.robust:
            caps = 4 * np.partition(losses, 9 * (n - 1) // 10, axis=1)[:, 9 * (n - 1) // 10, None]
            losses = np.minimum(losses, np.where(caps > 0, caps, np.inf))
        errors = data.total(losses) * classes / mass
        criteria = np.log(np.maximum(errors, np.finfo(float).tiny)) + 2 * np.sqrt(2 / np.abs(spares))
        if isinstance(loss, Logistic | Multinomial):
            # A class's noise does not vanish with the loss, and a fit rests on the rows near its boundary.
            boundary_rows = data.total(loss.value(F, data.y)) * n / mass
            criteria = np.log(errors + CLASS_NOISE) + SATURATION / boundary_rows
            reach = np.where(boundary_rows < SEPARATED, np.inf, reach)
        else:
            errors = data.total((data.y - loss.predict(held)) ** 2) / mass
        variances = data.total((data.y - loss.predict(F)) ** 2) / mass / left
        absorbed = reach * (gradients**2 @ weights**2) * penalized_df / df
        evidences = np.where((penalized_df > 0) & (absorbed > 0), alignments / absorbed, np.inf)
    usable = (left > 1e-9) & np.isfinite(reach)
    variances, errors, criteria = np.where(usable, [variances, errors, criteria], np.inf)
    return np.array([df, variances, errors, criteria, evidences, spares])


def noise_left(data: DataTerm, df: Array) -> Array:
    """The share of the noise variance that least-squares fits with `df` leave in their residuals."""
    if not np.ndim(data.weights):
        return 1 - df / len(data.y)
    weights = data.weights / np.sum(data.weights)
    if AMPLE * df.max() * np.max(weights) < 1:
        return 1 - df * np.vecdot(weights, weights)
    return np.concatenate([_kept(data, df[part]) @ weights for part in slices(len(df), len(data.y))])


def _weighted_risks(stretch: Stretch, df: Array) -> Array:
    """The leave-one-out error, and the residual freedom of the rows that carry it.

    Equal weights would give generalized cross-validation, and n - df. A few heavy rows are soon fitted
    exactly, and the light ones then still tell what the fit would be without them.
    """
    data, result = stretch.problem.data, np.empty((2, len(df)))
    for k in slices(len(df), len(data.y)):
        kept = _kept(data, df[k])
        pulls = kept * data.weights
        result[0, k] = (data.scores(stretch.coefs[k]) / kept) ** 2 @ data.weights
        result[1, k] = np.nan_to_num(pulls.sum(axis=1) * np.vecdot(pulls, kept) / np.vecdot(pulls, pulls))
    return result


def _kept(data: DataTerm, df: Array) -> Array:
    """One less each row's leverage. A row fades out smoothly as its weight goes to zero."""
    return 1 / (1 + data.weights * _reach(np.atleast_2d(data.weights), df)[:, None])


def _reach(stiffness: Array, df: Array) -> Array:
    """How far a row's fit moves for a unit of pull, or infinity if the fit has used up all rows.

    A row whose weight times curvature is s has a leverage near ``s t / (1 + s t)``. This is the t at which
    these add up to df.
    """
    possible = df < np.count_nonzero(stiffness, axis=1) - 1e-9
    target = np.where(possible, df, 0)
    t = target / (stiffness.sum(axis=1) + 1e-300)
    for _ in range(200):  # Newton's method rises to the root of a concave function.
        kept = 1 / (1 + stiffness * t[:, None])
        missing = np.where(possible, target - stiffness.shape[1] + kept.sum(axis=1), 0)
        t += missing / (np.vecdot(kept * kept, stiffness) + 1e-300)
        if (missing <= 1e-4 * target + 1e-9).all():
            break
    return np.where(possible, t, np.inf)
