"""Exact degrees of freedom of group penalties and of several responses, without the Hessian of it all."""

import numpy as np
from scipy import sparse

from .._linalg import inverse_root
from .._types import Array
from ..designs import MultiOutput, restrict
from ..penalties.coordinatewise import Coordinatewise
from ..penalties.group import Group
from ..penalties.sparse_group import SparseGroup
from ..problems import DataTerm, LeastSquares, Problem

# The longest side of a matrix to invert, and the most numbers in a dense copy of columns.
LARGEST, LARGEST_COPY = 1500, 2**24


def structured_degrees(problem: Problem, w: Array, alpha: float) -> float | None:
    """The degrees of freedom at the solution `w`, or None if the problem has no structure to help."""
    penalty, design = problem.penalty, problem.data.design
    if not alpha:
        return None
    if isinstance(penalty, Group | SparseGroup):
        return _of_groups(problem.data, penalty, w, alpha)
    if isinstance(penalty, Coordinatewise) and isinstance(design, MultiOutput):
        return _of_outputs(problem.data, design, w, alpha * penalty.shares[1] * penalty.factors(len(w)))
    return None


def _of_groups(data: DataTerm, penalty: Group | SparseGroup, w: Array, alpha: float) -> float | None:
    """A group norm acts as a ridge across each group's own direction, and is free along it.

    If Q is the ridge's smoother on the coefficients and U holds the directions, the degrees of freedom are
    ``trace(Q) + trace(inverse(U' Q U) U' Q (I - Q) U)``.
    """
    support, lengths = np.flatnonzero(w), penalty.lengths(w)
    groups = penalty.groups[support]
    if not penalty.radii[groups].all():
        return None
    spreads, units = np.sqrt(lengths[groups] / (alpha * penalty.radii[groups])), w[support] / lengths[groups]
    numbers, design, n = np.unique(groups, return_inverse=True)[1], data.design, len(data.y)
    if isinstance(design, MultiOutput) and isinstance(data, LeastSquares):
        return _of_rows(data, design, support, numbers, spreads, units)
    if min(len(support), n) > LARGEST or (len(support) > n and len(support) * n > LARGEST_COPY):
        return None

    data, directions = data.quadratic(w), _indicators(numbers, units)
    if len(support) <= n:
        gram = _gram(data, support) * np.outer(spreads, spreads)
        root = _inverse_root(gram)
        smoothed = root.T @ (root @ (directions @ gram).T)
        first = directions @ smoothed
        return len(root) - np.vdot(root, root) + _trace_of_ratio(first - smoothed.T @ smoothed, first)
    block = data.design.columns(support)
    block *= spreads[:, None]
    block *= np.sqrt(data.weights)
    root = _inverse_root(block.T @ block)
    half = (directions @ block) @ root.T
    whole = half @ root
    return n - np.vdot(root, root) + _trace_of_ratio(whole @ whole.T, half @ half.T)


def _of_rows(
    data: LeastSquares, design: MultiOutput, support: Array, numbers: Array, spreads: Array, units: Array
) -> float | None:
    """The same for groups of whole features, where all outputs share one smoother."""
    count, weights = design.outputs, design.row_weights(data.weights)
    features = design.coordinates()[0][support]
    if weights is None or len(support) % count or len(support) > LARGEST * count:
        return None
    if np.ptp(features.reshape(-1, count), axis=1).any() or np.ptp(numbers.reshape(-1, count), axis=1).any():
        return None
    gram = _gram(LeastSquares(design.base, data.y[::count], weights), features[::count])
    gram *= np.outer(spreads[::count], spreads[::count])
    root = _inverse_root(gram)
    smoother, units = root.T @ root @ gram, units.reshape(-1, count)
    overlaps, members = units @ units.T, _indicators(numbers[::count], np.ones(len(units)))
    first, second = (members @ (members @ (q * overlaps)).T for q in (smoother, smoother.T @ smoother))
    return count * np.trace(smoother) + _trace_of_ratio(first - second, first)


def _of_outputs(data: DataTerm, design: MultiOutput, w: Array, ridge: Array) -> float | None:
    """The elastic net of several responses is one elastic net for each."""
    weights, (features, outputs) = design.row_weights(data.weights), design.coordinates()
    if weights is None or not isinstance(data, LeastSquares) or not ridge.all():
        return None
    single, total = LeastSquares(design.base, data.y[:: design.outputs], weights), 0.0
    for output in np.unique(outputs[w != 0]):
        own = np.flatnonzero((w != 0) & (outputs == output))
        if len(own) > LARGEST:
            return None
        root = _inverse_root(_gram(single, features[own]) / np.sqrt(np.outer(ridge[own], ridge[own])))
        total += len(root) - np.vdot(root, root)
    return total


def _gram(data: DataTerm, support: Array) -> Array:
    gram = data.design.known_gram(data.weights)
    return restrict(data.design, support).gram(data.weights) if gram is None else gram[support][:, support]


def _indicators(numbers: Array, values: Array) -> sparse.csc_array:
    """A row for each group, with the `values` of its members."""
    return sparse.csc_array((values, numbers, np.arange(len(numbers) + 1)))


def _inverse_root(gram: Array) -> Array:
    """The inverse of the Cholesky factor of the identity plus `gram`."""
    # The small excess keeps rounding from making it indefinite.
    return inverse_root(gram + np.diag(1 + 1e-13 * gram.diagonal()))


def _trace_of_ratio(top: Array, bottom: Array) -> float:
    roots = np.sqrt(np.abs(bottom.diagonal())) + 1e-150  # A group that has only just entered is tiny in both.
    scales = np.outer(roots, roots)
    # Duplicated groups make it singular.
    return float(np.trace(np.linalg.solve(bottom / scales + 1e-12 * np.eye(len(roots)), top / scales)))
