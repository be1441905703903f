"""Each shortcut for a kind of input gives what the plain computation gives."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator
from sklearn.linear_model import LogisticRegression

import smallball as sb
from smallball.penalties import SquaredL2


def regression(n, p):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    return X, X[:, :5].sum(axis=1) + rng.standard_normal(n)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("shape", [(200, 15), (50, 160)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_ridge_classifier_matches_scikit_learn(shape, classes, form):
    X, y = regression(*shape)
    X, labels = X * np.geomspace(0.1, 10, shape[1]), np.digitize(y, [0, 1.5][: classes - 1])
    ours = sb.Classifier(SquaredL2(), alpha=0.02, standardize=False).fit(form(X), labels)
    theirs = LogisticRegression(C=50 / len(y), solver="newton-cholesky", tol=1e-12).fit(X, labels)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    if classes == 2:
        A, shares = np.c_[np.ones(len(y)), X], theirs.predict_proba(X)
        gram = A.T * shares.prod(axis=1) @ A / len(y)
        hat = np.linalg.solve(gram + 0.02 * np.diag(np.arange(len(gram)) > 0), gram)
        assert ours.df_ == pytest.approx(np.trace(hat), rel=1e-3)


def test_very_sparse_logistic_lasso_matches_dense():
    rng = np.random.default_rng(0)
    X = sparse.random_array((400, 700), density=0.01, format="csr", rng=rng, data_sampler=rng.standard_normal)
    labels = X[:, :60].sum(axis=1) + 0.3 * rng.standard_normal(400) > 0
    fits = [sb.Classifier(alpha=0.015, tol=1e-10).fit(form, labels) for form in (X, X.toarray())]
    assert fits[0].coef_.any()
    np.testing.assert_allclose(*(fit.decision_function(X) for fit in fits), atol=1e-4)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(1500, 100), (150, 1000)])
@pytest.mark.parametrize("model", [sb.Lasso, sb.Ridge])
def test_single_precision_is_summed_in_double(model, shape, order):
    X, y = regression(*shape)
    X = np.asarray(X + 20, np.float32, order)
    single, double = model(0.1).fit(X, y), model(0.1).fit(X.astype(float), y)
    np.testing.assert_allclose(single.coef_, double.coef_, atol=1e-9)
    np.testing.assert_allclose(single.predict(X), double.predict(X.astype(float)), atol=1e-8)


@pytest.mark.parametrize("form", [np.asfortranarray, np.float32, sparse.csr_matrix, pd.DataFrame])
def test_predict_sees_nan_in_an_unused_column(form):
    X, y = regression(1500, 100)
    model = sb.Lasso(0.3).fit(X, y)
    assert model.coef_[50] == 0
    X[7, 50] = np.nan
    with pytest.raises(ValueError, match="row 7"):
        model.predict(form(X))


def test_ridge_on_an_operator_matches_the_matrix():
    X, y = regression(60, 200)
    operator, matrix = (sb.Ridge(0.05, standardize=False).fit(form, y) for form in (aslinearoperator(X), X))
    np.testing.assert_allclose(operator.coef_, matrix.coef_, atol=1e-6)
    assert operator.df_ == pytest.approx(matrix.df_)
