"""How far to trust a fitted model, and what to change."""

import textwrap
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from ._checks import sample_weights
from ._types import Array
from .calibration import Point, Walk
from .calibration.window import survey
from .designs import Design
from .estimators.base import LinearModel
from .estimators.regressor import Regressor
from .estimators.summary import certificate, feature_names
from .fitting import as_path, start_walk
from .losses import Squared
from .problems import Setup
from .problems.smooth_term import SmoothTerm
from .results import Path
from .theory import SmallBallSearch, l21_norm, regime, small_ball
from .theory.search import FEWEST_ROWS
from .theory.theorems import Regime

# The kurtosis from which noise counts as heavy-tailed, beyond what chance gives Gaussian noise.
HEAVY = 4.5
# A change of alpha is advised if it lowers the estimated error by this share.
WORTHWHILE = 0.1
OTHER_DATA = (
    "These are not the rows, or not the weights, that the model was fitted to. Its error, dimension and gap "
    "are from its fit, and all else is from the data given here."
)


@dataclass(repr=False, eq=False, kw_only=True)
class Diagnosis:
    """What `diagnose` found. It prints as a table. Apart from the duality gap, every figure is calibrated.

    Attributes
    ----------
    advice : list of str
    noise_level, kurtosis, l21_norm : float
        Of the `residuals` at the best alpha. Gaussian noise has kurtosis 3, and an L(2,1) norm of 1.30
        times its level. They are NaN for a classifier.
    small_ball : SmallBallSearch or None
        The design's constant, its curve, and the columns responsible. It is None below 8 rows, or if there
        is nothing to fit.
    df : float
        The effective dimension of the fit.
    alpha, best_alpha : float
        The model's alpha, and the one of least estimated error.
    window : tuple
        From the alpha below which a fit explains less than noise would, to the noise floor.
    regime : {"under-regularized", "in the window", "over-regularized"}
    path : Path
        The fits that were compared. `alphas` and `risks` are its alphas and their estimated errors.
    risk, risk_interval, best_risk
        The model's estimated error on new data, its 90% interval, and the error at `best_alpha`.
    estimation_error : float
        The root mean square of the part of the error that more rows would remove.
    literal_rows : float
        The rows that the constants of the small-ball theorem need before they bound anything.
    """

    title: str
    n_rows: int
    n_features: int
    classifier: bool
    noise_level: float
    kurtosis: float
    l21_norm: float
    residuals: Array
    small_ball: SmallBallSearch | None
    df: float
    alpha: float
    best_alpha: float
    window: tuple[float, float]
    regime: Regime
    path: Path
    risk: float
    risk_interval: tuple[float, float]
    best_risk: float
    estimation_error: float
    literal_rows: float
    gap: str
    advice: list[str] = field(default_factory=list)

    @property
    def alphas(self) -> Array:
        return self.path.alphas

    @property
    def risks(self) -> Array:
        return self.path.risks

    @property
    def heavy_tails(self) -> bool:
        """Whether the residuals' tails are clearly heavier than Gaussian ones."""
        return bool(self.kurtosis > max(HEAVY, 3 + 4 * np.sqrt(24 / self.n_rows)))

    def table(self) -> list[tuple[str, str, str]]:
        """The label, the text and the grade of each line."""
        lines = {}
        if not self.classifier:
            lines["noise level"] = f"{self.noise_level:.4g}"
        if np.isfinite(self.kurtosis):
            lines["noise tails"] = (
                f"{'heavy' if self.heavy_tails else 'not heavy'}: kurtosis {self.kurtosis:.1f} (Gaussian 3), "
                f"L(2,1) norm {self.l21_norm:.4g}"
            )
        if ball := self.small_ball:
            lines["small-ball constant"] = f"{ball.eps:.2g} at kappa {ball.kappa:g} (Gaussian 0.62)"
        lines["effective dimension"] = f"{self.df:.1f} ({self.df / self.n_rows:.0%} of the rows)"
        lines["window for alpha"] = (
            f"{self.window[0]:.3g} to {self.window[1]:.3g}, best near {self.best_alpha:.3g}"
        )
        lines["alpha"] = f"{self.alpha:.3g}, {self.regime}"
        (low, high), measure = self.risk_interval, "log-loss" if self.classifier else "mean squared"
        lines["error on new data"] = (
            f"{self.risk:.4g} {measure} (90%: {low:.4g} to {high:.4g})"
            if self.risk < np.inf
            else "unknown: the fit leaves no residual freedom"
        )
        if np.isfinite(self.estimation_error):
            lines["estimation error"] = f"{self.estimation_error:.3g} root mean square"
        if self.n_rows < self.literal_rows < np.inf:
            lines["literal error bound"] = f"vacuous: its constants need about {self.literal_rows:.0e} rows"
        rows = [(label, text, "calibrated") for label, text in lines.items()]
        return [*rows, ("duality gap", self.gap, "literal")]

    def __repr__(self) -> str:
        rows = self.table()
        labels, texts = (max(len(row[i]) for row in rows) for i in (0, 1))
        lines = [f"{self.title} on {self.n_rows:,} rows and {self.n_features:,} features"]
        lines += [f"  {label:<{labels}}  {text:<{texts}}  {grade}" for label, text, grade in rows]
        advice = (
            textwrap.fill(text, 100, initial_indent="  - ", subsequent_indent="    ") for text in self.advice
        )
        return "\n".join([*lines, "Advice", *advice])


def diagnose(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Diagnosis:
    """Examine a fitted linear model: its noise, its design, its alpha and its error.

    Parameters
    ----------
    model : estimator
        A fitted `Regressor`, one of its presets, `AutoRegressor` or `Classifier`. It is not changed.
    X, y, sample_weight
        The data that it was fitted to.

    Returns
    -------
    Diagnosis
    """
    if not issubclass(type(model), LinearModel):
        raise ValueError(f"diagnose needs a linear estimator of smallball, got {type(model).__name__}.")
    check_is_fitted(model)
    design, classifier = model._read(X, reset=False), is_classifier(model)
    # AutoRegressor has no such keywords. Its lasso component, whose alpha is examined, has the defaults.
    options = Regressor().get_params() | model.get_params(deep=False)
    kept = getattr(model, "row_weights_", np.empty(0)) > 0
    if len(kept) == design.shape[0] and not kept.all():
        sample_weight = kept * sample_weights(1.0 if sample_weight is None else sample_weight, len(kept))
    setup = _setup(model, design, y, sample_weight, options["standardize"])
    walk = start_walk(setup.problem, model.tol, model.max_iter, options["random_state"])
    best, window = survey(walk, options["level"])
    if isinstance(options["alpha"], str):  # The rules mark the window's ends, up to the luck of their draws.
        window = min(window[0], model.alpha_), max(window[1], model.alpha_)
    path = sorted(walk.points, key=lambda point: -point.alpha)

    residuals = np.empty(0) if classifier else _residuals(walk, best).reshape(setup.rows, *setup.output_shape)
    kurtosis, l21 = _tails(residuals, float(np.sqrt(best.variance)), setup.problem.null_objective)
    searchable = setup.rows >= FEWEST_ROWS and not setup.problem.is_trivial
    ball = _small_ball(model, design, sample_weight) if searchable else None
    rows = np.inf if ball is None else (32 / (ball.kappa * ball.eps)) ** 2 * max(model.df_, 1)
    # What the best fit leaves unexplained, less what its own degrees of freedom add, stands for the noise.
    excess = np.nan if classifier or best.risk == np.inf else max(model.risk_ - best.variance, 0)
    diagnosis = Diagnosis(
        title=type(model).__name__,
        n_rows=setup.rows,
        n_features=setup.features,
        classifier=classifier,
        noise_level=np.nan if classifier else float(np.sqrt(best.variance)),
        kurtosis=kurtosis,
        l21_norm=l21,
        residuals=residuals,
        small_ball=ball,
        df=model.df_ / setup.outputs,
        alpha=model.alpha_,
        best_alpha=best.alpha,
        window=window,
        regime=regime(model.alpha_, window),
        path=as_path(setup, path),
        risk=model.risk_,
        risk_interval=model.risk_interval_,
        best_risk=best.risk,
        estimation_error=float(np.sqrt(excess)),
        literal_rows=rows,
        gap=certificate(model),
    )
    diagnosis.advice = _advise(diagnosis, model, signal=path[0].risk > best.risk * (1 + setup.rows**-0.5))
    same = len(kept) or np.isclose(setup.problem.null_objective, model.null_objective_, 1e-4, 0)
    if not same or model.n_rows_ not in (setup.rows, len(kept)):
        diagnosis.advice.insert(0, OTHER_DATA)
    return diagnosis


def _setup(model: Any, design: Design, y: Any, sample_weight: Any, standardize: bool | str) -> Setup:
    """The model's own problem, with the penalty and the loss as the fit settled them."""
    if is_classifier(model):
        y = np.ravel(y)[:, None] == model.classes_
        if len(y) == design.shape[0]:
            sample_weight = model._weights(model.classes_, y.argmax(axis=1), sample_weight)
        y = y[:, 1:] if len(model.classes_) == 2 else y
    return Setup(
        design,
        y,
        model.penalty_,
        loss=model.loss_,
        sample_weight=sample_weight,
        fit_intercept=model.fit_intercept,
        standardize=standardize,
    )


def _residuals(walk: Walk, point: Point) -> Array:
    data, w = walk.problem.data, walk.coef(point)
    return (
        data.y - data.loss.predict(data.settle(w[None])[0][0])
        if isinstance(data, SmoothTerm)
        else data.scores(w)
    )


def _tails(residuals: Array, level: float, null_objective: float) -> tuple[float, float]:
    """The kurtosis, and the L(2,1) norm at the noise `level`. Both are NaN without noise."""
    if not residuals.size or not 1e-6 * np.sqrt(null_objective) < level < np.inf:
        return np.nan, np.nan
    centred = residuals - residuals.mean(axis=0)
    standard = centred / np.where(centred.any(axis=0), centred.std(axis=0), 1)
    return float(np.mean(standard**4)), level * l21_norm(standard).value


def _small_ball(model: Any, design: Design, sample_weight: Any) -> SmallBallSearch:
    """The constant of the rows that were used, with columns under the model's names."""
    if sample_weight is not None and not np.all(sample_weight):
        design = design.take_rows(np.flatnonzero(sample_weight))
    ball = small_ball(design, center=model.fit_intercept)
    names = feature_names(model) if ball.columns else []
    return replace(ball, columns={names[j]: reason for j, reason in ball.columns.items()})


def _advise(found: Diagnosis, model: Any, signal: bool) -> list[str]:
    advice = []
    if not model.converged_:
        advice.append(
            "The solver stopped short of its tolerance. Raise max_iter or alpha before trusting the fit."
        )
    gain = 1 - found.best_risk / found.risk if 0 < found.risk < np.inf else 0
    if hasattr(model, "alpha") and (found.regime != "in the window" or gain > WORTHWHILE):
        cause = {
            "under-regularized": "Alpha is so small that the fit follows the noise.",
            "in the window": "Alpha is reasonable, but not the best for prediction.",
            "over-regularized": "Alpha is larger than the noise requires, which only adds bias.",
        }[found.regime]
        effect = f" would lower the error by about {gain:.0%}" if gain >= 0.01 else " is safer"
        advice.append(f'{cause} alpha="auto" (near {found.best_alpha:.3g}){effect}.')
    if not signal:
        advice.append(
            "No alpha predicts clearly better than the null model: these features carry little signal."
        )
    if found.heavy_tails and getattr(model, "loss", None) in ("squared", Squared()):
        advice.append(
            'The noise has heavy tails. If the extreme responses are errors, loss="huber" should fit better. '
            "The error estimate leans on a few rows."
        )
    if found.small_ball and found.small_ball.columns:
        advice.append(
            f"Few rows inform some directions: {found.small_ball.culprits()}. Their coefficients are "
            "unreliable, and a new row can get a wild prediction. Merge rare levels, and transform or clip "
            "heavy-tailed columns."
        )
    if found.df > found.n_rows / 2:
        advice.append(
            "The fit uses more than half of the rows' freedom, so its error estimate is rough. More rows, "
            "or a penalty that matches the structure of the coefficients, would help most."
        )
    return advice or ["Nothing to change."]
