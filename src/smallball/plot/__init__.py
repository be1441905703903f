"""Plots of a fit and its diagnosis, and a report of them all. They need matplotlib."""

from .._extras import require

require("matplotlib", "plot", "smallball.plot")

from .charts import coefficients, path, residuals, risk, small_ball  # noqa: E402
from .page import report  # noqa: E402

__all__ = ["coefficients", "path", "report", "residuals", "risk", "small_ball"]
