"""A regressor that also chooses the norm and the loss."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import column_or_1d

from .. import progress
from .._checks import finite_array
from .._types import Array
from ..blending import auto_fit
from ..blending.norms import NORMS
from ..fitting import MAX_ITER, TOL
from ..losses import Huber, Squared
from ..refitting import interval_around
from .base import LinearModel
from .summary import certificate

# The most rows that the summary names.
NAMED_ROWS = 10


@dataclass(eq=False, repr=False, kw_only=True)
class AutoRegressor(RegressorMixin, LinearModel):
    """One linear model of the conditional mean, with the norm, the loss and alpha chosen from the data.

    It blends the lasso, least squares on the lasso's best features, and ridge. If the residuals have heavy
    tails it clips them as Huber's loss does, and it sets aside a response that is grossly out of line.
    `summary()` says what it chose and why.

    Parameters
    ----------
    fit_intercept, tol, max_iter, verbose
        As in `Regressor`. Without an intercept, residuals are not clipped.

    Attributes
    ----------
    coef_, intercept_
        The blend. `coef_` is dense whenever ridge has a share.
    shares_, component_risks_ : dict
        For "lasso", "ridge" and "refit": its share of the blend, and its estimated error alone.
    loss_, robust_share_
        `Squared()`, or `Huber` with its threshold, and the share of the blend that was fitted under it.
    row_weights_ : ndarray
        For each row of the data: 1 if its residual counts in full, less if clipped, 0 if set aside.
    downweighted_ : ndarray
        The positions of the rows whose weight is below 1, the lowest first.
    df_, noise_level_, risk_, risk_interval_
        As in `Regressor`, for the blend. Rows that were set aside do not count.
    alpha_, penalty_, path_, ridge_alpha_
        The lasso component, and ridge's alpha.
    dual_gap_, converged_
        The largest duality gap of a component, and whether all are within `tol`.
    """

    fit_intercept: bool = True
    tol: float = TOL
    max_iter: int = MAX_ITER
    verbose: bool = False

    # The settings of the lasso component, for the tools that take any regressor.
    alpha, standardize, level, random_state = "auto", "auto", 0.05, 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to one response. The arguments are as in `Regressor.fit`."""
        design = self._read(X, y, reset=True)
        y = finite_array(y, "y")
        if y.ndim != 1:
            y = column_or_1d(y, warn=True)
        if len(y) != design.shape[0]:
            raise ValueError(
                f"X has {design.shape[0]} rows, but y has {len(y)}: inconsistent numbers of samples."
            )
        with progress.shown(self.verbose):
            outcome = auto_fit(design, y, sample_weight, self.fit_intercept, self.tol, self.max_iter)
        blends, shares, clip = outcome.blends, outcome.shares, outcome.clip
        main, plain = blends[shares.argmax()], blends[0].lasso
        self._keep(outcome.setup, main.lasso)
        self.coef_, self.intercept_, self.ridge_alpha_ = outcome.coef, outcome.intercept, main.ridge_alpha
        self.dual_gap_ = max(blend.gap for blend in blends)
        self.converged_ = all(blend.converged for blend in blends)
        self.df_ = float(shares @ [blend.df for blend in blends])
        self.risk_, self.noise_level_ = outcome.risk, float(np.sqrt(outcome.variance))
        self.risk_interval_ = interval_around(plain, outcome.risk)
        self.shares_ = dict(zip(NORMS, (shares @ [blend.shares for blend in blends]).tolist(), strict=True))
        self.component_risks_ = dict(zip(NORMS, main.risks.tolist(), strict=True))
        self.robust_share_, self.clipping_gain_ = float(1 - shares[0]), clip.gain if clip else 1.0
        self.loss_ = Huber(clip.threshold) if clip and self.robust_share_ else Squared()
        self.row_weights_ = outcome.row_weights
        rows = np.flatnonzero(outcome.row_weights < 1)
        self.downweighted_ = rows[np.argsort(outcome.row_weights[rows])]
        return self

    def predict(self, X: Any) -> Array:
        """The estimated mean response of each row."""
        return self._linear(X)

    def _facts(self) -> dict[str, str]:
        risks = ", ".join(f"{name} {risk:.4g}" for name, risk in self.component_risks_.items())
        facts = {
            "norm": " + ".join(f"{100 * share:.3g}% {name}" for name, share in self.shares_.items() if share),
            "why this norm": f"estimated error of each alone: {risks}"
            + (" (on clipped responses)" if self.robust_share_ > 0.5 else ""),
            **self._loss_facts(),
        }
        aside = self.row_weights_[self.downweighted_] == 0
        if aside.any():
            facts["rows set aside"] = (
                f"{self._listed(self.downweighted_[aside])}: grossly out of line, check for a typo"
            )
        if not aside.all():
            facts["rows down-weighted"] = self._listed(self.downweighted_[~aside])
        return facts | {
            "alpha": f"{self.alpha_:.6g} (lasso), {self.ridge_alpha_:.6g} (ridge)",
            "degrees of freedom": f"{self.df_:.1f}",
            "noise level": f"{self.noise_level_:.4g}",
            "error on new data": f"{self.risk_:.4g} mean squared, {np.sqrt(self.risk_):.4g} root (estimated)",
            "duality gap": certificate(self),
        }

    def _loss_facts(self) -> dict[str, str]:
        if not isinstance(self.loss_, Huber):
            reason = "the residuals' tails are light" if self.fit_intercept else "clipping needs an intercept"
            reason = "the features predict the large residuals" if self.clipping_gain_ < 1 else reason
            return {"loss": "squared", "why this loss": reason}
        loss = f"Huber with threshold {self.loss_.threshold:.4g}"
        reason = f"heavy tails: clipping cuts the noise variance by {1 - self.clipping_gain_:.0%}"
        if self.robust_share_ < 1:
            loss = f"{self.robust_share_:.0%} {loss} + {1 - self.robust_share_:.0%} squared"
            reason += ", but it may bias the fit"
        return {"loss": loss, "why this loss": reason}

    def _listed(self, rows: Array) -> str:
        numbers = getattr(self, "row_numbers_", None)  # The command line knows each row's number in its file.
        shown, origin = (rows, "counted from 0") if numbers is None else (numbers[rows], "of the file")
        more = f" and {len(rows) - NAMED_ROWS:,} more" if len(rows) > NAMED_ROWS else ""
        return f"{', '.join(map(str, shown[:NAMED_ROWS]))}{more} ({origin})"
