"""An interval for the error on new data."""

import numpy as np

from .._types import Array
from ..designs import Adjusted, Design, MultiOutput
from ..losses import Logistic, Multinomial
from ..problems import DataTerm
from ..problems.smooth_term import SmoothTerm
from ..solvers.spectral import Spectral
from .risk import left_out
from .walk import Point, Walk

# Standard errors on either side, for 90%.
REACH = 1.645
# The variance of a squared Gaussian over its squared mean.
GAUSSIAN = 2.0
# A small sample tends to miss its tails, so it is pooled with this many rows of slightly heavy ones.
PRIOR, PRIOR_ROWS = 3.0, 15
# What selection adds to the dispersion, for each share of the rows that df uses. It is from simulated lassos.
JITTER = 1.5


def risk_interval(walk: Walk, point: Point) -> tuple[float, float]:
    """A 90% interval for the risk of `point`. It is calibrated, and never a bound.

    The risk is estimated by a mean of errors over the rows, so its logarithm varies as those errors do,
    over the residual degrees of freedom. Heavy tails widen the interval.
    """
    if not 0 < point.risk < np.inf:
        return (0.0, np.inf) if point.risk == np.inf else (point.risk, point.risk)
    n, spare = len(walk.problem.data.y), max(point.spare, 1e-3)
    selects = walk.problem.penalty.degree != 2
    # Shrinking a direction in part leaves the errors of the rows less tied than fitting it in full does.
    partial = 0.0 if selects else _partial_df(walk, point) / max(n - point.df, 1e-9)
    rows = np.clip(spare / max(1 - partial, 1e-9), 1, max(n, 1))
    used = max(point.df - partial * (n - point.df), 0) / n
    # The true risk of a fit is random too, and a penalty that selects makes df jump about.
    jitter = selects * JITTER * used / rows
    variance = (_dispersion(walk, point) + GAUSSIAN * used) / rows + jitter
    # The logarithm of a mean runs low, and a rule that compared many alphas has profited from the jitter.
    optimism = min(variance, 1) / 2 + (len(walk.points) > 1) * np.sqrt(jitter) / 2
    low, high = point.risk * np.exp(optimism + REACH * np.sqrt(variance) * np.array([-1, 1]))
    return float(low), float(high)


def _partial_df(walk: Walk, point: Point) -> float:
    """The trace of H (1 - H) for a linear smoother H. It is how fast df falls with log alpha."""
    others = [other for other in walk.points if point.alpha < other.alpha < 2 * point.alpha]
    if others:
        alpha, df = min((other.alpha, other.df) for other in others)
    elif point.alpha and isinstance(walk.driver.solver, Spectral):
        alpha = 1.01 * point.alpha
        df = walk.degrees(walk.driver.advance(np.array([alpha])))[0] + walk.problem.data.n_free
    else:
        return 0.0
    return float(
        np.clip((point.df - df) / np.log(alpha / point.alpha), 0, len(walk.problem.data.y) - point.df)
    )


def _dispersion(walk: Walk, point: Point) -> float:
    """The variance of the rows' errors over their squared mean."""
    data, w = walk.problem.data, walk.coef(point)
    sample = _resident(data.design)
    if sample is None:
        errors, weights = _errors(data, w, point.df), data.weights
    elif isinstance(data, SmoothTerm):
        return GAUSSIAN
    else:
        rows, design = sample
        errors, weights = (
            (data.y[rows] - design.matvec(w)) ** 2,
            np.broadcast_to(data.weights, len(data.y))[rows],
        )
    # The responses of one row rise and fall together, and count as one observation.
    outputs = _outputs(data.design)
    if outputs > 1:
        errors, weights = (
            errors.reshape(-1, outputs).sum(axis=1),
            weights[::outputs] if np.ndim(weights) else 1,
        )
    weights = np.full(len(errors), weights) / np.max(weights)
    mean = weights @ errors / weights.sum()
    if not 0 < mean < np.inf:
        return GAUSSIAN
    spread = outputs * np.sum((weights * (errors / mean - 1)) ** 2) / (weights @ weights)
    return float((spread * len(errors) + PRIOR * PRIOR_ROWS) / (len(errors) + PRIOR_ROWS))


def _errors(data: DataTerm, w: Array, df: float) -> Array:
    """Each row's term of the risk, up to a common factor."""
    if isinstance(data, SmoothTerm):
        held = left_out(data, w[None], np.array([df]))[2][0]
        with np.errstate(over="ignore"):
            if isinstance(data.loss, Logistic | Multinomial):
                return data.loss.value(held, data.y)
            return (data.y - data.loss.predict(held)) ** 2
    support = np.flatnonzero(w)
    if data.design.has_columns and len(support) < len(w) / 20 and len(data.y) * len(support) < 2**22:
        return (data.y - w[support] @ data.design.columns(support)) ** 2 if len(support) else data.y**2
    return data.scores(w) ** 2


def _resident(design: Design) -> tuple[Array, Design] | None:
    """Some rows and their design, if the whole is too large for memory. Reading them costs no pass."""
    if not isinstance(design, Adjusted | MultiOutput):
        return getattr(design, "sample", None)
    if (sample := _resident(design.base)) is None:
        return None
    rows, base = sample
    if isinstance(design, Adjusted):
        return rows, Adjusted(base, design.basis[:, rows], design.loadings, design.factor, 1.0)
    return (rows[:, None] * design.outputs + np.arange(design.outputs)).ravel(), MultiOutput(
        base, design.outputs
    )


def _outputs(design: Design) -> int:
    return _outputs(design.base) if isinstance(design, Adjusted) else getattr(design, "outputs", 1)
