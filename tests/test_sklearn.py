"""The regressors as scikit-learn estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import smallball as sb


def expected_failures(estimator):
    if not isinstance(estimator.alpha, str):
        return {}
    reason = "A rule reads weights as proportions, while a repeated row counts as new evidence."
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@parametrize_with_checks(
    [sb.Regressor(), sb.Lasso(), sb.Lasso(0.01), sb.Ridge(), sb.ElasticNet()],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_pipeline_grid_search_and_pickle():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    grid = {
        "regressor__penalty": [sb.penalties.L1(), sb.penalties.SquaredL2()],
        "regressor__alpha": ["auto", 1e6],
    }
    search = GridSearchCV(make_pipeline(StandardScaler(), sb.Regressor()), grid, cv=3).fit(X, y)
    assert search.best_params_["regressor__alpha"] == "auto"
    assert_allclose(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@pytest.mark.parametrize("labels", [list("abcd"), [10, 11, 12, 13]])
def test_columns_are_never_matched_by_position(labels):
    X = pd.DataFrame(np.random.default_rng(0).standard_normal((40, 4)), columns=labels)
    fit = sb.Lasso().fit(X, X[labels[0]])
    with pytest.raises(ValueError, match="order"):
        fit.predict(X[labels[::-1]])


def test_summary_names_the_features():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    fit = sb.Lasso().fit(X, y)
    text = fit.summary(top=2)
    assert f"{fit.alpha_:.6g}" in text
    assert "bmi" in text
    assert "sex" not in text
