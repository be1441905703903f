"""Each convex penalty as a cvxpy expression, written from its definition and not from the library's code."""

import cvxpy as cp
import numpy as np
from scipy import sparse

from smallball import penalties as P
from smallball.penalties.calculus.scaled import Scaled
from smallball.penalties.calculus.squared import Squared
from smallball.penalties.calculus.sum import Sum
from smallball.penalties.coordinatewise import Coordinatewise

PRECISE = {"solver": "CLARABEL", "tol_gap_abs": 1e-12, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}


def total_variation(w, shape, isotropic, channels):
    steps = []
    for axis, size in enumerate(shape):
        line = sparse.diags_array(
            [np.r_[-np.ones(size - 1), 0], np.ones(size - 1)], offsets=[0, 1], shape=(size, size)
        )
        before, after = int(np.prod(shape[:axis])), int(np.prod(shape[axis + 1 :])) * channels
        matrix = sparse.kron(sparse.kron(sparse.eye_array(before), line), sparse.eye_array(after))
        steps.append(cp.reshape(matrix @ w, (w.size // channels, channels), order="C"))
    return sum(cp.sum(cp.norm(step, 2, axis=1)) for step in ([cp.hstack(steps)] if isotropic else steps))


def variational(w, theta):
    """The sum of w^2 / theta + theta, halved."""
    bound = cp.Variable(w.size)
    return cp.sum(bound + theta) / 2, [cp.SOC(bound + theta, cp.vstack([2 * w, bound - theta]), axis=0)]


def expression(penalty, w):
    """The penalty of the variable `w`, and the constraints on any helper variables."""
    dim = w.size
    if hasattr(penalty, "as_cvxpy"):
        return penalty.as_cvxpy(w), []
    match penalty:
        case Coordinatewise():
            (a, b), weights = penalty.shares, penalty.factors(dim)
            live = np.where(np.isfinite(weights), weights, 0)
            limits = [w[np.flatnonzero(np.isinf(weights))] == 0] * bool(np.isinf(weights).any())
            terms = [a * live @ cp.abs(w)] * bool(a) + [b / 2 * live @ cp.square(w)] * bool(b)
            return sum(terms), limits + [w >= 0] * penalty.positive
        case P.L2():
            return cp.norm(w), []
        case P.Lp():
            return cp.norm(w, "inf" if penalty.p == np.inf else penalty.p), []
        case P.Slope():
            return cp.dotsort(cp.abs(w), np.array(penalty.weights)), []
        case P.Group() | P.SparseGroup():
            share, labels = getattr(penalty, "l1_ratio", 0), penalty.groups
            groups = sum(np.sqrt(np.sum(labels == g)) * cp.norm(w[labels == g]) for g in np.unique(labels))
            return share * cp.norm1(w) + (1 - share) * groups, []
        case P.Analysis():
            return cp.norm1(penalty.A @ w), []
        case P.TV() if penalty.shape is None and penalty.channels == 1:
            return cp.norm1(cp.diff(w)), []
        case P.TV():
            return total_variation(w, penalty.shape, penalty.isotropic, penalty.channels), []
        case P.Wedge():
            theta = cp.Variable(dim)
            value, limits = variational(w, theta)
            return value, [*limits, cp.diff(theta) <= 0]
        case P.Cone():
            return variational(w, cp.Variable(len(penalty.rays), nonneg=True) @ penalty.rays)
        case P.Atomic():
            atoms = getattr(penalty.atoms, "table", penalty.atoms)
            weights = cp.Variable(len(atoms))
            return cp.norm1(weights), [weights @ atoms == w]
        case P.Nuclear():
            return cp.normNuc(cp.reshape(w, penalty.shape, order="C")), []
        case P.Schatten():
            return schatten(cp.reshape(w, penalty.shape, order="C"), penalty.p)
        case P.MaxNorm():
            rows = penalty.shape[0]
            whole = cp.Variable((sum(penalty.shape),) * 2, PSD=True)
            return cp.max(cp.diag(whole)), [whole[:rows, rows:] == cp.reshape(w, penalty.shape, order="C")]
        case P.Positive():
            value, limits = expression(penalty.base, w)
            return value, [*limits, w >= 0]
        case P.InfConvolution():
            part = cp.Variable(dim)
            (a, first), (b, second) = expression(penalty.a, part), expression(penalty.b, w - part)
            return a + b, first + second
        case Scaled():
            value, limits = expression(penalty.base, w)
            return penalty.factor * value, limits
        case Squared():
            value, limits = expression(penalty.base, w)
            return cp.square(cp.pos(value)), limits
        case Sum():
            values, limits = zip(*(expression(part, w) for part in penalty.parts), strict=True)
            return sum(values), [limit for group in limits for limit in group]
    raise TypeError(penalty)


def schatten(matrix, p):
    """The lp norm of any falling vector whose partial sums bound those of the singular values."""
    if p == np.inf:
        return cp.sigma_max(matrix), []
    rows, columns = matrix.shape
    dilation = cp.bmat([[np.zeros((rows, rows)), matrix], [matrix.T, np.zeros((columns, columns))]])
    bound = cp.Variable(min(rows, columns))
    sums = [cp.lambda_sum_largest(dilation, k + 1) <= cp.sum(bound[: k + 1]) for k in range(bound.size)]
    return cp.norm(bound, p), [*sums, cp.diff(bound) <= 0]


def minimize(dim, penalty, objective, limits=lambda w, value: [], **options):
    """The w and the least value of `objective(w, penalty(w))` within `limits`."""
    w = cp.Variable(dim)
    value, helpers = expression(penalty, w)
    problem = cp.Problem(cp.Minimize(objective(w, value)), helpers + limits(w, value))
    problem.solve(**(options or PRECISE))
    return w.value, problem.value


def penalized(X, y, penalty, alpha, **options):
    return minimize(
        X.shape[1],
        penalty,
        lambda w, value: cp.sum_squares(y - X @ w) / (2 * len(y)) + alpha * value,
        **options,
    )
