"""Ridge under any smooth loss."""

from collections.abc import Callable

import numpy as np

from .._types import Array
from ..designs import Adjusted
from ..penalties.coordinatewise import Coordinatewise
from ..problems import Candidate, Certificate, LeastSquares, Problem
from .base import Settings
from .prox_newton import ProxNewton
from .spectral import Spectral, penalty_scales

# Steps at one alpha before the safeguarded method takes over, and the steps that are remembered.
MOST_STEPS, MEMORY = 200, 8
# The last step, relative to the coefficients. The gap is quadratic in the error, and would stop too soon.
PRECISION = 2e-5

# The Gram matrix of the last alpha serves while the rows' curvatures have changed by less than this share.
DRIFT = 0.01

Preconditioner = Callable[[Array], Array]


class RidgeNewton(ProxNewton):
    """L-BFGS, preconditioned by the Hessian that was factored for the degrees of freedom of the last alpha.

    Its variables are the unpenalized directions, then the coefficients over `scales`.
    """

    costly = False

    def __init__(self, problem: Problem, settings: Settings, start: Array) -> None:
        super().__init__(problem, settings, start)
        self.scales = penalty_scales(problem)
        self.precondition: Preconditioner | None = None
        #: The last curvatures that were factored, their alpha, and their least-squares model.
        self.known: tuple[Array, float, Spectral] | None = None
        self.tried, self.descended = np.nan, False
        design = self.data.design
        self.factors = Spectral.can_decompose(design)
        # Steps that cost about as much as a new factor.
        self.patience = max(8, min(design.shape) // 8) * (1 if design.sparse_form() is None else 3)

    @classmethod
    def refuses(cls, problem: Problem) -> str | None:
        penalty = problem.penalty
        if not isinstance(penalty, Coordinatewise) or penalty.degree != 2 or penalty.positive:
            return "needs a ridge penalty"
        return super().refuses(problem) if problem.data.design.in_memory else "takes many passes"

    def propose(self, alphas: Array, budget: int) -> Candidate:
        candidate = None
        if alphas[0] not in (0, self.tried):
            with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
                candidate = self._descend(alphas[0], min(budget, MOST_STEPS))
        self.descended, self.tried = candidate is not None, alphas[0]
        return candidate or super().propose(alphas, budget)

    def review(self, candidate: Candidate, certificate: Certificate, passed: int) -> int:
        if not self.descended:
            return super().review(candidate, certificate, passed)
        self.metric, self.alpha = None, np.nan
        if passed:
            self.trend.record(self.tried, self.w)
        return passed

    def _descend(self, alpha: float, most: int) -> Candidate | None:
        data, scales, free = self.data, self.scales, self.data.n_free
        ridge = np.r_[np.zeros(free), np.full(len(scales), alpha)]

        def objective(x: Array, f: Array) -> float:
            return float(data.total(data.loss.value(f, data.y)) + ridge @ x**2 / 2)

        def slope(x: Array, f: Array) -> Array:
            pulls = data.loss.gradient(f, data.y) * data.weights
            return np.concatenate([data.free @ pulls, data.design.rmatvec(pulls) * scales]) + ridge * x

        w = self.trend.predict(alpha, self.w)
        offsets = data.memory.recall(w[None])[0][0]
        x = np.concatenate([offsets, np.divide(w, scales, out=np.zeros(len(w)), where=scales > 0)])
        f = data.design.matvec(w) + offsets @ data.free
        value, gradient = objective(x, f), slope(x, f)
        if self.known and len(f) > 4 * len(w):  # Beside the products, a factor at the new alpha is cheap.
            self.precondition = self._invert(self.known[2], alpha)[0]
        pairs: list[tuple[Array, Array, float]] = []
        for steps in range(1, most + 1):
            if self.factors and not steps % self.patience:
                self.precondition, pairs = self._factor(f, alpha)[0], []
            direction = -_inverse_hessian(gradient, pairs, self.precondition)
            move = data.design.matvec(direction[free:] * scales) + direction[:free] @ data.free
            rate, step = gradient @ direction, 1.0
            if not pairs and self.precondition is None:
                step = -rate / (data.total(data.curvatures(f) * move**2) + ridge @ direction**2)
            for _ in range(30):
                reached = objective(x + step * direction, f + step * move)
                if reached <= value * (1 + 1e-14) + 1e-4 * step * rate:
                    break
                step /= 3
            else:
                return None
            shift, before = step * direction, gradient
            x, f, value = x + shift, f + step * move, reached
            gradient = slope(x, f)
            settled = shift[free:] @ shift[free:] <= PRECISION**2 * (x[free:] @ x[free:])
            if settled and gradient @ gradient <= alpha * self.settings.target / 4:
                break
            if (bend := (gradient - before) @ shift) > 0:
                pairs = [*pairs[1 - MEMORY :], (shift, gradient - before, bend)]
        else:
            self.w = x[free:] * scales
            return None
        self.w, df = x[free:] * scales, None
        if self.factors:
            self.precondition, df = self._factor(f, alpha)
        data.memory.record(self.w[None], x[None, :free])
        return Candidate(np.array([alpha]), self.w[None], steps, df=df)

    def _factor(self, f: Array, alpha: float) -> tuple[Preconditioner | None, Array | None]:
        """The inverse of the Hessian at the fitted values `f`, and the degrees of freedom there."""
        curvatures, known = self.data.curvatures(f), self.known
        if not known or known[1] == alpha or np.abs(curvatures - known[0]).sum() > DRIFT * curvatures.sum():
            design, weights = self.data.metric(f[None])
            model = Problem(LeastSquares(design, f, weights), self.problem.penalty)
            self.known = known = curvatures, alpha, Spectral(model, self.settings, self.w)
        return self._invert(known[2], alpha)

    def _invert(self, model: Spectral, alpha: float) -> tuple[Preconditioner | None, Array | None]:
        data, free = self.data, self.data.n_free
        design, weights = model.problem.data.design, model.problem.data.weights
        assert isinstance(design, Adjusted)
        if (inverse := model.invert(alpha)) is None:
            return None, None
        # The metric's design has the unpenalized directions projected out, which eliminates them.
        unmix, loadings = (
            np.linalg.pinv((design.basis * weights) @ data.free.T),
            design.loadings * self.scales,
        )

        def solve(gradient: Array) -> Array:
            level = gradient[:free] @ unmix
            step = inverse.solve(gradient[free:] - level @ loadings)
            return np.concatenate([unmix @ (level - loadings @ step), step])

        return solve, np.array([inverse.df])


def _inverse_hessian(
    v: Array, pairs: list[tuple[Array, Array, float]], start: Preconditioner | None
) -> Array:
    """The two-loop recursion, on pairs of a step and the change of gradient, with their inner product."""
    amounts = []
    for shift, change, bend in reversed(pairs):
        amounts.append(shift @ v / bend)
        v = v - amounts[-1] * change
    if start is not None:
        v = start(v)
    elif pairs:
        v = v * (pairs[-1][2] / (pairs[-1][1] @ pairs[-1][1]))
    for (shift, change, bend), amount in zip(pairs, reversed(amounts), strict=True):
        v = v + (amount - change @ v / bend) * shift
    return v
