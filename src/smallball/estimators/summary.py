"""A fitted model as text."""

import html
from typing import Any

import numpy as np

from .._types import Array


class Summary(str):
    """Text that also displays as itself at a prompt."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self)}</pre>"


def feature_names(model: Any) -> list[str]:
    names = getattr(model, "feature_names_in_", None)
    if names is None:
        names = model.column_labels_ or (f"x{j}" for j in range(model.n_features_in_))
    return [str(name) for name in names]


def certificate(model: Any) -> str:
    if np.isnan(model.dual_gap_):
        short = "" if model.converged_ else ", above the tolerance: NOT converged"
        return f"none (not convex); stationarity {model.stationarity_:.1e}{short}"
    relative = model.dual_gap_ / (model.null_objective_ or 1.0)
    verdict = "certified" if model.converged_ else "above the tolerance: NOT converged"
    return f"{model.dual_gap_:.1e} ({relative:.1e} of the null objective, {verdict})"


def features_in_use(model: Any) -> Array:
    """The features with a coefficient, the most influential first."""
    influence = np.linalg.norm(np.atleast_2d(model.coef_), axis=0) * model.scale_
    return np.argsort(-influence, kind="stable")[: np.count_nonzero(influence)]


def describe(model: Any, facts: dict[str, str], top: int) -> Summary:
    coefs, used = np.atleast_2d(model.coef_), features_in_use(model)
    names = feature_names(model)
    table = [("(intercept)", np.atleast_1d(model.intercept_))] + [(names[j], coefs[:, j]) for j in used[:top]]
    facts = {**facts, "features in use": f"{len(used):,} of {model.n_features_in_:,}"}
    indent, width = max(map(len, facts)), max(len(name) for name, _ in table)

    lines = [f"{type(model).__name__} on {model.n_rows_:,} rows"]
    lines += [f"  {label:<{indent}}  {text}" for label, text in facts.items()]
    lines.append("Coefficients, most influential first")
    lines += [
        f"  {name:<{width}}" + "".join(f" {value:>12.6g}" for value in values) for name, values in table
    ]
    if len(used) > top:
        lines.append(f"  and {len(used) - top:,} more")
    return Summary("\n".join(lines))
