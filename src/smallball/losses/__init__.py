"""Losses: how a fitted value is compared with a response."""

from typing import Any

from .base import Loss
from .huber import Huber
from .logistic import Logistic
from .multinomial import Multinomial
from .poisson import Poisson
from .quantile import Quantile
from .squared import Squared

__all__ = ["Huber", "Logistic", "Loss", "Multinomial", "Poisson", "Quantile", "Squared"]

NAMES: dict[str, type[Loss]] = {
    "squared": Squared,
    "huber": Huber,
    "quantile": Quantile,
    "poisson": Poisson,
    "logistic": Logistic,
    "multinomial": Multinomial,
}


def as_loss(loss: Any) -> Loss:
    """The loss that a name or an object stands for."""
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, str) and loss in NAMES:
        return NAMES[loss]()
    raise ValueError(f"loss must be one of {', '.join(map(repr, NAMES))} or a Loss object, got {loss!r}.")
