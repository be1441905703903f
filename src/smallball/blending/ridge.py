"""Ridge at the alpha of greatest evidence, for several responses on one design."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from .._types import Array
from ..penalties import SquaredL2
from ..problems import Candidate, DataTerm, Problem
from ..solvers import Driver, Settings
from ..solvers.conjugate_gradient import ConjugateGradient

# Up to this side the design is decomposed. Beyond, so many Lanczos steps sketch its spectrum.
LARGEST_SIDE, STEPS = 1500, 30
# The alphas that are compared, relative to the largest eigenvalue.
GRID = np.geomspace(30, 1e-8, 90)


class EvidenceRidge:
    """Alpha is the posterior mean, in logarithms, under Gaussian coefficients and Gaussian noise.

    On few rows that is steadier than any estimate of the error on new data.
    """

    def __init__(self, data: DataTerm, penalty: SquaredL2, rows: float) -> None:
        self.design, self.weights, self.penalty, self.rows = data.design, data.weights, penalty, rows
        n, p = data.design.shape
        self.scales, self.roots = penalty.factors(p) ** -0.5, np.sqrt(data.weights)
        self.wide = p > n and data.design.has_columns
        self.exact = (n if self.wide else p) <= LARGEST_SIDE

    def fit(self, data: DataTerm, settings: Settings) -> tuple[Array, float, float, float]:
        """The coefficients, their degrees of freedom, alpha and the duality gap."""
        problem = Problem(data, self.penalty)
        if not self.exact:
            alpha, df = self._choose(*self._lanczos(data.y * self.roots), *self._probed, data)
            stretch = Driver(problem, replace(settings, solvers=(ConjugateGradient,))).advance(
                np.array([alpha])
            )
            return stretch.coefs[0], df, alpha, float(stretch.gaps[0])
        values, vectors = self._decomposition
        targets = (data.y * self.roots if self.wide else data.null.correlations[0] * self.scales) @ vectors
        alpha, df = self._choose(
            values, targets**2 / (1 if self.wide else values), values, np.ones(len(values)), data
        )
        w = vectors @ (targets / (values + alpha))
        w = (self.design.rmatvec(w * self.roots) * self.scales if self.wide else w) * self.scales
        return w, df, alpha, float(problem.certify(Candidate(np.array([alpha]), w[None])).gaps[0])

    def _choose(
        self, values: Array, energies: Array, spectrum: Array, counts: Array, data: DataTerm
    ) -> tuple[float, float]:
        """Alpha and df, from the `energies` of y at eigen-`values`, and the `counts` of the `spectrum`."""
        alphas, total = spectrum.max() * GRID[:, None], 2 * data.null.values[0]
        unexplained = np.maximum(total - values / (values + alphas) @ energies, 1e-12 * total)
        scores = (self.rows - data.n_free) * np.log(unexplained) + np.log1p(spectrum / alphas) @ counts
        posterior = np.exp((scores.min() - scores) / 2)
        alpha = float(np.exp(posterior @ np.log(alphas[:, 0]) / posterior.sum()))
        return alpha, float(spectrum / (spectrum + alpha) @ counts)

    @cached_property
    def _decomposition(self) -> tuple[Array, Array]:
        if self.wide:
            matrix = self.design.outer(self.scales) * np.outer(self.roots, self.roots)
        else:
            matrix = self.design.gram(self.weights) * np.outer(self.scales, self.scales)
        values, vectors = np.linalg.eigh(matrix)
        kept = values > 1e-12 * values[-1]
        return values[kept], vectors[:, kept]

    @cached_property
    def _probed(self) -> tuple[Array, Array]:
        """A vector of random signs has about one unit of energy at each eigenvalue."""
        return self._lanczos(np.random.default_rng(0).choice([-1.0, 1.0], self.design.shape[0]))

    def _lanczos(self, start: Array) -> tuple[Array, Array]:
        """Gauss quadrature for the energy of `start` over the eigenvalues of the rows' kernel matrix."""
        diagonal, beside = [], [0.0]
        v, last = start / np.linalg.norm(start), 0 * start
        for _ in range(STEPS):
            u = self.design.matvec(self.design.rmatvec(v * self.roots) * self.scales**2) * self.roots
            diagonal.append(u @ v)
            u -= diagonal[-1] * v + beside[-1] * last
            beside.append(float(np.linalg.norm(u)))
            if beside[-1] <= 1e-10 * max(diagonal):
                break
            v, last = u / beside[-1], v
        values, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside[1:-1], -1))
        return np.maximum(values, 0), vectors[0] ** 2 * (start @ start)
