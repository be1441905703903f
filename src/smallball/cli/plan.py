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
    plan = {
        "features": features,
        "sparsity": sparsity,
        "statistical_dimension": float(statistical_dimension(L1(), w)),
    }
    rows = plan["n_rows"] = plan["n_rows_noiseless"] = int(sample_size(L1(), w, probability=0.95).value)
    lines = [
        f"The lasso, with {sparsity:,} of {features:,} coefficients not zero (statistical dimension {plan['statistical_dimension']:,.1f}):",
        f"{rows:,} rows recover them exactly 95% of the time, if there is no noise.",
    ]
    if noise:
        rows = int(sample_size(L1(), w, noise=noise, error=error).value)
        alpha = predicted_error(L1(), w, rows, noise=noise).alpha
        plan |= {"n_rows": rows, "noise": noise, "error": error, "alpha": alpha}
        lines.append(
            f"{rows:,} rows bring the error down to about {error:g} under noise of {noise:g}, at alpha {alpha:.3g}."
        )
    if options.json:
        say_json(plan)
    else:
        say(
            "\n  ".join(lines),
            "These are estimates for uncorrelated features of variance 1. Correlated ones need more rows.",
        )
