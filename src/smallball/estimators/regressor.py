"""Penalized regression with any penalty."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from .. import progress
from .._types import Array
from ..penalties import L1, Penalty
from ..problems import Setup
from ..refitting import refit
from .tuned import TunedRegressor

DEFAULT_PENALTY = L1()


@dataclass(eq=False, repr=False, kw_only=True)
class BaseRegressor(TunedRegressor):
    """The keywords and the fit that `Regressor` and its presets share."""

    refit: bool = False
    fit_intercept: bool = True
    standardize: bool | str = "auto"

    def _penalty(self) -> Penalty:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to an array, sparse matrix, data frame or linear operator. None of the arguments is changed.

        `sample_weight` counts only in proportion, and a row of weight zero is left out.
        """
        with progress.shown(self.verbose):
            setup = Setup(
                self._read(X, y, reset=True),
                y,
                self._penalty(),
                loss=self.loss,
                sample_weight=sample_weight,
                fit_intercept=self.fit_intercept,
                standardize=self.standardize,
                unit_free=isinstance(self.alpha, str),
            )
            solution = self._solution(setup)
            if self.refit:
                solution = refit(setup, solution, self.tol, self.max_iter, choose=self.alpha == "auto")
        self._keep(setup, solution)
        return self

    def predict(self, X: Any) -> Array:
        """The fitted response of each row. For the Poisson loss it is the mean count, not its logarithm."""
        fitted = self._linear(X)
        return self.loss_.predict(fitted)

    def _facts(self) -> dict[str, str]:
        refitted = ", then refitted without it" if self.refit else ""
        return {"penalty": repr(self.penalty_) + refitted} | super()._facts()


@dataclass(eq=False, repr=False)
class Regressor(BaseRegressor):
    """Minimizes ``mean(loss(y, intercept + X @ w)) + alpha * penalty(w)``, and chooses alpha itself.

    Parameters
    ----------
    penalty : Penalty
        From `smallball.penalties`, or your own.
    alpha : float or {"auto", "noise", "local", "width"}
        A number, or a rule. "auto" is for prediction, and "noise" for selecting features.
    loss : str or Loss
        "squared", "huber", "quantile", "poisson" or "logistic", or an object from `smallball.losses`.
    refit : bool
        Whether to fit again, without the penalty, on the structure that it selected: the features, groups,
        flat pieces or singular vectors. The rule "auto" then chooses the alpha whose refit predicts best.
    fit_intercept : bool
        The intercept is never penalized.
    standardize : bool or "auto"
        Whether the penalty sees columns of unit spread. "auto" means yes for penalties on the size of
        coefficients. `coef_` is in the units of `X` either way.
    level : float
        For `alpha="noise"`, the chance of selecting anything when y is pure noise.
    tol : float or "statistical"
        The duality gap allowed, relative to the objective of the null model. "statistical" stops once the
        gap is small beside the statistical error.
    max_iter : int
        The most iterations at one alpha.
    random_state : int, Generator or None
        Seeds the random signs of the rules.
    verbose : bool
        Whether to show progress on the terminal.

    Attributes
    ----------
    coef_, intercept_
        With a 2-D y, they have one row, and one entry, for each response.
    alpha_, penalty_, loss_
        The fit minimizes `loss_` plus `alpha_` times `penalty_`, on the standardized columns if any.
    dual_gap_, converged_
        A bound on the objective's distance from its minimum, and whether it is within `tol`.
    df_, noise_level_, risk_
        Estimates: degrees of freedom with the intercept, the standard deviation of the noise, and the mean
        squared error on new data. The last two are infinite if the fit leaves no residual freedom.
    risk_interval_
        A 90% interval for the error on new data.
    path_ : Path
        The solutions that were visited, without any refit.
    n_iter_ : int
        Iterations of the solver, over the whole path.
    """

    penalty: Penalty = DEFAULT_PENALTY
    _: KW_ONLY
    alpha: float | str = "auto"

    def _penalty(self) -> Penalty:
        return self.penalty
