"""The interval for the error on new data, against the true risk of simulated fits."""

import numpy as np
import pytest

import smallball as sb


@pytest.mark.parametrize("make", [sb.Lasso, sb.Ridge])
@pytest.mark.parametrize("shape", [(60, 150), (150, 20)], ids=["wide", "tall"])
@pytest.mark.parametrize(("freedom", "least"), [(1e9, 0.83), (5, 0.78)], ids=["gaussian", "t5"])
def test_it_covers_the_true_risk_about_nine_times_in_ten(make, shape, freedom, least):
    rng, w, covered = np.random.default_rng(0), 1.0 * (np.arange(shape[1]) < 4), []
    for X in rng.standard_normal((150, *shape)):
        model = make().fit(X, X @ w + rng.standard_t(freedom, len(X)))
        risk = freedom / (freedom - 2) + np.sum((model.coef_ - w) ** 2) + model.intercept_**2
        covered.append(model.risk_interval_[0] <= risk <= model.risk_interval_[1])
    assert least <= np.mean(covered) <= 0.97


def width(model):
    return np.log(model.risk_interval_[1] / model.risk_interval_[0])


def test_a_repeated_response_is_no_new_evidence():
    rng = np.random.default_rng(1)
    X, y = rng.standard_normal((2000, 3)), rng.standard_normal(2000)
    assert width(sb.Lasso(0.01).fit(X, np.c_[y, y, y])) == pytest.approx(
        width(sb.Lasso(0.01).fit(X, y)), rel=0.02
    )


def test_rows_that_are_fitted_one_by_one_raise_the_upper_end():
    rng = np.random.default_rng(4)
    X, y = np.c_[rng.standard_normal((200, 3)), np.eye(200)[:, :20]], rng.standard_normal(200)
    y[:20] *= 6
    model = sb.Lasso(0.03).fit(X, y)
    low, high = model.risk_interval_
    assert high / model.risk_ > 1.5 * model.risk_ / low


def test_a_dask_design_sees_the_tails_in_its_sample():
    array = pytest.importorskip("dask.array")
    rng = np.random.default_rng(2)
    X = rng.standard_normal((20_000, 4))
    y = X[:, 0] + rng.laplace(size=len(X))
    assert width(sb.Lasso().fit(array.from_array(X, (5000, 4)), y)) == pytest.approx(
        width(sb.Lasso().fit(X, y)), rel=0.15
    )


def test_a_fit_without_residual_freedom_admits_any_risk():
    rng = np.random.default_rng(3)
    assert sb.Ridge(0.0).fit(rng.standard_normal((5, 9)), rng.standard_normal(5)).risk_interval_ == (
        0,
        np.inf,
    )
