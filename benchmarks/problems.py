"""Simulated problems that several benchmarks share."""

import numpy as np
from scipy import signal, sparse

# Rows, columns, non-zeros and the correlation of neighbouring columns.
SHAPES = [
    (100, 300, 5, 0.5),
    (200, 5000, 10, 0.5),
    (500, 20000, 30, 0.5),
    (1000, 5000, 50, 0.9),
    (20000, 500, 50, 0.7),
]


def correlated(rng, n, p, rho):
    """Gaussian rows of unit variance, with correlation rho ** |i - j|."""
    noise = rng.standard_normal((n, p))
    noise[:, 1:] *= np.sqrt(1 - rho**2)
    return signal.lfilter([1.0], [1.0, -rho], noise, axis=1)


def sparse_truth(rng, p, nonzeros):
    w = np.zeros(p)
    w[rng.choice(p, nonzeros, replace=False)] = rng.choice([-1, 1], nonzeros) * rng.uniform(
        0.5, 1.5, nonzeros
    )
    return w


def noisy(rng, signal, snr=3):
    return signal + np.sqrt(signal.var() / snr) * rng.standard_normal(signal.shape)


def regression(n, p, nonzeros, rho, seed=0):
    """X, y and the true coefficients, at a signal-to-noise ratio of 3."""
    rng = np.random.default_rng(seed)
    X, w = correlated(rng, n, p, rho), sparse_truth(rng, p, nonzeros)
    return X, noisy(rng, X @ w), w


def sparse_regression(n, p, density, nonzeros, seed=0):
    rng = np.random.default_rng(seed)
    X = sparse.random_array((n, p), density=density, format="csc", rng=rng, data_sampler=rng.standard_normal)
    w = sparse_truth(rng, p, nonzeros)
    return X, noisy(rng, X @ w), w


def excess_risk(coef, truth, rho):
    """The variance of prediction minus true signal on new rows of `correlated`."""
    error = coef - truth
    return 2 * error @ signal.lfilter([1.0], [1.0, -rho], error) - error @ error


# Problems with Gaussian noise: rows, columns, non-zeros, correlation and the noise's standard deviation.
GAUSSIAN = {
    "base": (200, 1000, 10, 0.5, 1),
    "correlation 0.9": (200, 1000, 10, 0.9, 1),
    "200 non-zeros": (200, 1000, 200, 0.5, 1),
    "tall": (1000, 100, 10, 0.5, 1),
    "noise 3": (200, 1000, 10, 0.5, 3),
}


def gaussian(name, seed):
    """X, y, the true coefficients and the correlation of one of `GAUSSIAN`."""
    n, p, nonzeros, rho, sd = GAUSSIAN[name]
    rng = np.random.default_rng(seed)
    X, w = correlated(rng, n, p, rho), sparse_truth(rng, p, nonzeros)
    return X, X @ w + sd * rng.standard_normal(n), w, rho
