"""A regressor that also chooses the norm and the loss."""

from .presets import Lasso


class AutoRegressor(Lasso):
    """Regression with no arguments."""
