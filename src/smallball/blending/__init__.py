"""The recipe of `AutoRegressor`: three norms and two losses, blended by their error on rows left out."""

from .recipe import Outcome, auto_fit

__all__ = ["Outcome", "auto_fit"]
