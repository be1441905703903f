"""What to do about large residuals: leave them, clip them, or set their rows aside."""

from typing import NamedTuple

import numpy as np

from .._quantiles import quantile, robust_scale
from .._types import Array, Weights

# A row is gross if it alone moves the mean by this many standard errors of the mean of the rest.
GROSS = 3.0
# The thresholds that are tried, in robust standard deviations.
MULTIPLES = np.array([1.0, 1.5, 2.0, 3.0, 5.0])
# Clipping must cut the variance of the coefficients to this share to be worth its risk of bias.
WORTHWHILE = 0.9
# On n rows it must also cut it to n / (n + CHANCE), which Gaussian noise does about one time in fifty.
CHANCE = 20
# Fewer rows than this, counted by their weights, say nothing of the tails.
FEWEST_ROWS = 8
# Over this range of that share, the squared loss keeps from none to half of the fit, as a hedge.
HEDGED_GAINS = (0.5, 0.75)
# Tails are judged on at most this many rows, so that the judgement costs next to nothing.
SAMPLE = 50_000


class Clip(NamedTuple):
    """Huber's score for one set of residuals."""

    centre: float
    threshold: float
    #: The share of rows within the threshold.
    inside: float
    #: The noise variance that coefficients feel, and its ratio to that under the squared loss.
    variance: float
    gain: float

    def __call__(self, residuals: Array) -> Array:
        """Residuals whose least-squares fit is a Newton step on Huber's loss."""
        return self.centre + np.clip(residuals - self.centre, -self.threshold, self.threshold) / self.inside


def choose_clip(residuals: Array, weights: Weights) -> Clip | None:
    """The most efficient threshold, or None if the squared loss does about as well."""
    n = len(residuals)
    effective = 1 / float(np.sum(np.square(weights))) if np.ndim(weights) else n
    if effective < FEWEST_ROWS:
        return None
    plain = float(np.sum(residuals**2 * weights) - np.sum(residuals * weights) ** 2)
    rows = np.random.default_rng(0).integers(n, size=SAMPLE) if n > SAMPLE else slice(None)
    sample, shares = residuals[rows], np.broadcast_to(weights, n)[rows]
    order_weights = shares if np.ndim(weights) else 1.0
    centre, shares = quantile(sample, order_weights, 0.5), shares / shares.sum()
    deviations = sample - centre
    thresholds = MULTIPLES[:, None] * robust_scale(deviations, order_weights)
    clipped, inside = (
        np.clip(deviations, -thresholds, thresholds),
        (np.abs(deviations) <= thresholds) @ shares,
    )
    variances = (clipped**2 @ shares - (clipped @ shares) ** 2) / inside**2
    # A tight threshold looks better than it is by chance, so the widest that is nearly as good is taken.
    best = np.flatnonzero(variances <= variances.min() * (1 + 1 / np.sqrt(len(sample))))[-1]
    if not 0 < variances[best] < min(WORTHWHILE, effective / (effective + CHANCE)) * plain:
        return None
    return Clip(
        centre,
        float(thresholds[best, 0]),
        float(inside[best]),
        float(variances[best]),
        float(variances[best] / plain),
    )


def gross_rows(values: Array, weights: Weights) -> Array:
    """The few rows, if any, that lie so far from all others that they can hardly be of one kind with them."""
    n = len(values)
    most = min(n // 10, 2 + n // 100)
    if not most:
        return np.empty(0, int)
    squares = (values - np.median(values[:: 1 + n // SAMPLE])) ** 2
    order = np.argpartition(squares, n - most)
    top = order[n - most :][np.argsort(squares[order[n - most :]])]
    masses = squares * weights * n
    largest, masses[top] = masses[top], 0
    below = masses.sum() + np.r_[0, np.cumsum(largest[:-1])]
    gross = np.flatnonzero((squares[top] > GROSS**2 * below) & (below > 0))
    return np.sort(top[gross[0] :]) if len(gross) else np.empty(0, int)


def plain_share(y: Array, plain: Array, robust: Array, weights: Array, gain: float) -> float:
    """How much of the squared loss's fit to keep, given both fits' predictions for rows left out.

    Clipping biases the fit where the features predict the large residuals. The share that corrects this
    is used as far as it is significant, by a test that no single row can sway.
    """
    residuals, change, fitted = (v - weights @ v for v in (y - robust, plain - robust, robust))
    terms = weights * residuals * change
    share = 0.0
    if terms.sum() > 0:
        share = terms.sum() / (weights @ change**2) * max(1 - 4 * (terms @ terms) / terms.sum() ** 2, 0)
    # Noise that grows with the fit is usually skewed too, and then the test comes too late.
    sizes = np.abs(residuals - np.median(residuals))
    sizes = np.minimum(sizes, 4 * np.median(sizes))
    terms = weights * (sizes - weights @ sizes) * fitted
    uneven = terms.sum() ** 2 > 9 * (terms @ terms)
    return float(np.clip(share, 0.5 if uneven else np.interp(gain, HEDGED_GAINS, (0, 0.5)), 1))
