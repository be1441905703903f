"""Predicted sample sizes and errors against closed forms and real recoveries."""

import catalogue
import numpy as np
import pytest

import smallball as sb
from smallball import penalties as P
from smallball import theory as T

SPARSE = np.r_[1.0, -2, 0.01, 5, np.zeros(96)]


@pytest.mark.parametrize("options", [{}, {"positive": True}, {"weights": np.linspace(0, 2, 100)}])
@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_the_prox_alone_gives_the_closed_form(options, unit):
    w = np.abs(SPARSE) * unit
    simulated = T.statistical_dimension(P.ElasticNet(1.0, **options), w, rtol=0.01)
    exact = T.statistical_dimension(P.L1(**options), w)
    assert simulated.value == pytest.approx(exact.value, rel=0.04)
    assert simulated.spread == pytest.approx(exact.spread, rel=0.2, abs=0.5)


def test_a_truth_without_structure_needs_a_row_for_each_coefficient():
    assert T.sample_size(P.L1(), np.ones(30)).value == 30
    assert T.statistical_dimension(P.SquaredL2(), SPARSE).value == pytest.approx(100, rel=0.02)
    assert T.statistical_dimension(P.TV(), np.full(30, 0.1)).value == 1


@pytest.mark.parametrize(
    ("penalty", "w"),
    [
        (P.L1(), SPARSE),
        (P.Group(np.arange(100) // 4), SPARSE),
        (P.Nuclear((8, 8)), np.ones(64)),
        (P.TV(), np.repeat([0.0, 1, -1], 30)),
        (catalogue.OwnNorm(), SPARSE[:40]),
    ],
    ids=["l1", "group", "nuclear", "tv", "own"],
)
def test_recovery_starts_at_the_predicted_size(penalty, w):
    rng = np.random.default_rng(0)

    def recovered(probability):
        designs = rng.standard_normal(
            (6, int(T.sample_size(penalty, w, probability=probability).value), len(w))
        )
        return sum(np.linalg.norm(sb.interpolate(X, X @ w, penalty).coef - w) < 2e-3 for X in designs)

    assert recovered(0.005) <= 1
    assert recovered(0.995) >= 5


def test_the_planned_rows_give_the_requested_error():
    rng, w = np.random.default_rng(1), 3.0 * (np.arange(400) < 8)
    rows = T.sample_size(P.L1(), w, noise=0.5, error=0.3)
    n, errors = int(rows.value), []
    prediction = T.predicted_error(P.L1(), w, n, noise=0.5)
    for X in rng.standard_normal((20, n, 400)):
        errors.append(
            np.linalg.norm(sb.solve(X, X @ w + rng.normal(0, 0.5, n), P.L1(), prediction.alpha).coef - w)
        )
    assert rows.grade == prediction.grade == "calibrated"
    assert prediction.value == pytest.approx(0.3, rel=0.01)
    assert np.mean(errors) == pytest.approx(0.3, rel=0.15)
    assert T.predicted_error(P.L1(), w, 10).value == np.inf


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: T.sample_size(P.L1(), SPARSE, noise=1), "give the error"),
        (lambda: T.sample_size(P.Lp(0.5), SPARSE), "convex"),
        (lambda: T.sample_size(P.L1(positive=True), SPARSE), "constraint"),
        (lambda: T.sample_size(P.L1(), [1, np.nan]), "NaN"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
