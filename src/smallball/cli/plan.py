"""``smallball plan``."""

from argparse import Namespace

import numpy as np

from ..penalties import L1
from ..theory import predicted_error, sample_size, statistical_dimension
from .output import say, say_json

MOST_FEATURES = 10**7


def run(options: Namespace) -> None:
    features, sparsity, noise, error = options.features, options.sparsity, options.noise, options.error
    if not 1 <= features <= MOST_FEATURES:
        raise ValueError(f"--features must be between 1 and the limit of {MOST_FEATURES:,}, got {features}.")
    if not 1 <= sparsity <= features:
        raise ValueError(f"--sparsity must be between 1 and --features ({features:,}), got {sparsity}.")
    if (noise is None) != (error is None) and noise != 0:
        raise ValueError("--noise and --error go together: give both, or neither for data without noise.")
    # Coefficients far above the error are the hardest case, and make the answer free of units.
    w = (np.arange(features) < sparsity) * (1000.0 * error if noise else 1.0)
    dimension = float(statistical_dimension(L1(), w))
    rows = int(sample_size(L1(), w, probability=0.95).value)
    plan = {"n_rows": rows, "n_rows_noiseless": rows, "statistical_dimension": dimension}
    lines = [
        f"The lasso, with {sparsity:,} of {features:,} coefficients not zero:",
        f"{rows:,} rows recover them exactly 95% of the time, if there is no noise.",
        f"Below about {dimension:,.0f} rows, the statistical dimension, recovery mostly fails.",
    ]
    if noise:
        rows = int(sample_size(L1(), w, noise=noise, error=error).value)
        alpha = predicted_error(L1(), w, rows, noise=noise).alpha
        plan |= {"n_rows": rows, "alpha": alpha}
        lines.append(
            f"{rows:,} rows give an error near {error:g} under noise {noise:g}, at alpha {alpha:.3g}."
        )
    if options.json:
        say_json(plan)
    else:
        say(
            "\n  ".join(lines),
            "These are estimates for uncorrelated features of variance 1. Correlated ones need more rows.",
        )
