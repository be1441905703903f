"""Small-ball constants that follow from assumptions. All of them are literal."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from .._checks import number
from .estimate import Estimate


@dataclass(frozen=True, repr=False, kw_only=True)
class SmallBall(Estimate):
    """``P(|f(x)| >= kappa ||f||) >= eps`` for every f of a class with ``||f|| >= radius``.

    Its value is `eps`. A `radius` of 0 is the classical condition, and a positive one is delocalized.
    """

    kappa: float
    radius: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.value, "eps", 0, 1, closed="both")
        number(self.kappa, "kappa")
        number(self.radius, "radius", closed="low")

    @property
    def eps(self) -> float:
        return self.value

    def squared(self) -> "SmallBall":
        """The constants of the squares of the class, each measured by its mean."""
        return replace(self, kappa=self.kappa**2, radius=self.radius**2)

    def __repr__(self) -> str:
        beyond = f", radius {self.radius:.4g}" if self.radius else ""
        return f"eps {super().__repr__()} at kappa {self.kappa:.4g}{beyond}"


def gaussian_small_ball(kappa: float = 0.5) -> SmallBall:
    """The exact constant of centred Gaussian rows, whatever their covariance."""
    return SmallBall(2 * ndtr(-number(kappa, "kappa")), kappa=kappa)


def paley_zygmund(ratio: float, kappa: float = 0.5, *, p: float = 4, q: float = 2) -> SmallBall:
    """The constant of a class whose Lp norms are at most `ratio` times its Lq norms, which measure it.

    With the default p and q, `ratio` is the fourth root of the largest kurtosis.
    """
    ratio, q = number(ratio, "ratio", 1, closed="low"), number(q, "q", 1, closed="low")
    exponent = 1 / (1 - q / number(p, "p", q, closed="high"))
    return SmallBall(((1 - number(kappa, "kappa", 0, 1) ** q) / ratio**q) ** exponent, kappa=kappa)


def bounded_small_ball(bound: float, radius: float, kappa: float = 0.5, *, q: float = 2) -> SmallBall:
    """The delocalized constant of functions with ``|f| <= bound``, measured in Lq."""
    ratio = number(bound, "bound") / number(radius, "radius")
    return replace(paley_zygmund(max(ratio, 1), kappa, p=np.inf, q=q), radius=radius)


def holder_small_ball(
    constant: float, exponent: float, dimension: float, radius: float, kappa: float = 0.5
) -> SmallBall:
    """The delocalized constant of functions with ``|f(x) - f(y)| <= constant * distance(x, y) ** exponent``.

    The domain has diameter 1, and halving a ball's radius divides its mass by at most ``2 ** dimension``.
    The uniform law on a convex body of that dimension qualifies. A Gaussian does not.
    """
    drop = (1 - number(kappa, "kappa", 0, 1)) * number(radius, "radius") / number(constant, "constant")
    reach = min(drop, 1) ** (1 / number(exponent, "exponent", 0, 1, closed="high"))
    mass = (reach / 2) ** number(dimension, "dimension")
    return SmallBall(mass if reach < 1 else 1, kappa=kappa, radius=radius)


def lipschitz_small_ball(constant: float, dimension: float, radius: float, kappa: float = 0.5) -> SmallBall:
    """`holder_small_ball` with exponent 1."""
    return holder_small_ball(constant, 1, dimension, radius, kappa)


def sobolev_small_ball(
    norm: float, p: float, dimension: float, radius: float, kappa: float = 0.5, *, embedding: float
) -> SmallBall:
    """The delocalized constant of a ball of the Sobolev space W(1, p), for p above the `dimension`.

    `embedding` is the domain's constant in Morrey's inequality, which makes these functions Hölder.
    """
    exponent = 1 - number(dimension, "dimension") / number(p, "p", dimension, closed="high")
    constant = number(norm, "norm") * number(embedding, "embedding")
    return holder_small_ball(constant, exponent, dimension, radius, kappa)
