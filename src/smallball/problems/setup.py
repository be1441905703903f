"""From a user's arguments to a problem, and from its coefficients back to the user's units."""

from typing import Any

import numpy as np

from .._checks import finite_array, sample_weights
from .._linalg import orthonormalize
from .._types import Array, Weights
from ..designs import Adjusted, Design, MultiOutput, as_design
from ..losses import as_loss
from ..penalties import Penalty
from .columns import is_constant, prepare_columns
from .least_squares import LeastSquares
from .problem import Problem


class Setup:
    """Checks the input, and takes intercept, scaling, weights and null space out of the problem.

    With `unit_free`, a penalty that mixes degrees measures coefficients in the spread of y.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        penalty: Penalty,
        *,
        loss: Any = "squared",
        sample_weight: Any = None,
        fit_intercept: bool = False,
        standardize: bool | str = False,
        unit_free: bool = False,
    ) -> None:
        if not isinstance(penalty, Penalty):
            raise ValueError(f"penalty must be an object from smallball.penalties, got {penalty!r}.")
        if standardize not in ("auto", True, False):
            raise ValueError(f"standardize must be 'auto', True or False, got {standardize!r}.")
        self.loss = as_loss(loss)
        design, y, weights = _rows(as_design(X), finite_array(y, "y"), sample_weight)
        (self.rows, self.features), self.output_shape = design.shape, y.shape[1:]
        self.outputs = y[0].size
        penalty = penalty.bind(self.features, self.outputs)

        scale = penalty.scales_columns and design.has_columns if standardize == "auto" else bool(standardize)
        design, self.means, self.scales = prepare_columns(design, weights, fit_intercept, scale)
        y, self.y_means = _centre(y.reshape(self.rows, -1), weights, fit_intercept)
        if self.outputs > 1:
            design = MultiOutput(design, self.outputs)
            weights = np.repeat(weights, self.outputs) if np.ndim(weights) else weights

        data = LeastSquares(design, y.ravel(), weights, self.outputs * bool(fit_intercept))
        null = penalty.null_space(design.shape[1])
        self._null: tuple[Array, Array, Array] | None = None
        if null is not None:
            data = self._without(null, data)
        if unit_free and scale and data.null.values[0]:
            penalty = penalty.in_units(float(np.sqrt(2 * data.null.values[0] / self.outputs)))
        self.problem = Problem(data, penalty)

    def _without(self, null: Array, data: LeastSquares) -> LeastSquares:
        """Project the fits of the null space out of the data, keeping what `restore` needs to undo it."""
        basis, mix = orthonormalize(_visible(null, data), data.weights)
        loadings = data.design.rmatvec(basis * data.weights) if len(basis) else np.empty((0, null.shape[1]))
        # What is left of an unpenalized column is rounding error, which no solver should fit.
        factor = 1.0 - null[np.count_nonzero(null, axis=1) == 1].any(axis=0)
        design = Adjusted(data.design, basis, loadings, factor, data.weights)
        self._null = mix @ null, basis @ (data.y * data.weights), loadings
        y = design.project(data.y)
        y = y * (np.abs(y).max() > 1e-13 * np.abs(data.y).max())
        return LeastSquares(design, y, data.weights, data.n_free + len(basis))

    def restore(self, coefs: Array, columns: Array | None) -> tuple[Array, Array | None, Array]:
        """Coefficients in the user's units, the columns that they belong to (None for all), and intercepts."""
        dim = self.problem.dim
        if columns is not None and (self._null is not None or self.outputs > 1):
            coefs, columns = expand(coefs, columns, dim), None
        if self._null is not None:
            directions, targets, loadings = self._null
            coefs = coefs + (targets - coefs @ loadings.T) @ directions
        index = slice(None) if columns is None else columns
        matrices = coefs.reshape(len(coefs), -1, self.outputs) / self.scales[index, None]
        intercepts = self.y_means - self.means[index] @ matrices
        return matrices.reshape(coefs.shape), columns, intercepts.reshape(len(coefs), *self.output_shape)


def expand(coefs: Array, columns: Array | None, dim: int) -> Array:
    """Put the coefficients of `columns` among zeros."""
    if columns is None:
        return coefs
    full = np.zeros((*coefs.shape[:-1], dim))
    full[..., columns] = coefs
    return full


def _rows(design: Design, y: Array, sample_weight: Any) -> tuple[Design, Array, Weights]:
    """Drop the rows of weight zero, and make the other weights sum to one."""
    n = design.shape[0]
    if y.ndim not in (1, 2) or 0 in y.shape[1:]:
        raise ValueError(
            f"y must be a vector, or a matrix with a column for each response; got shape {y.shape}."
        )
    if len(y) != n:
        raise ValueError(f"X has {n} rows, but y has {len(y)}: inconsistent numbers of samples.")
    if sample_weight is None:
        return design, y, 1 / n
    weights = sample_weights(sample_weight, n)
    if not weights.all():
        keep = np.flatnonzero(weights)
        design, y, weights = design.take_rows(keep), y[keep], weights[keep]
    return design, y, 1 / len(y) if np.ptp(weights) == 0 else weights / weights.sum()


def _centre(y: Array, weights: Weights, center: bool) -> tuple[Array, Array]:
    if not center:
        return y, np.zeros(y.shape[1])
    weights = np.full(len(y), weights)
    means = y[0] + weights @ (y - y[0])
    y = y - means
    y -= weights @ y
    return y * ~is_constant(means, weights @ y**2), means


def _visible(null: Array, data: LeastSquares) -> Array:
    """The fit of each null direction, or zero where the columns cancel, as constants do under TV."""
    fits = data.design.matvec(null)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], null.shape[1])
    uncancelled = np.linalg.norm(data.design.matvec(null * signs), axis=1)
    return fits * (np.linalg.norm(fits, axis=1) > 1e-11 * uncancelled)[:, None]
