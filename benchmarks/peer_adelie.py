"""Times one expression for harness.in_adelie, inside adelie's environment."""

import json
import logging
import sys
from pathlib import Path

import adelie as ad
import numpy as np
from harness import timed
from scipy import sparse

logging.disable(logging.WARNING)
folder = Path(sys.argv[1])
job = json.loads((folder / "job.json").read_text())
scope = {"ad": ad, "np": np}
for key, entry in job["inputs"].items():
    value = np.fromfile(folder / key).reshape(entry["shape"], order="F")[()]
    if "sparse" in entry:
        value = ad.matrix.sparse(
            sparse.csc_matrix((value[:, 2], value[:, :2].T.astype(int)), entry["sparse"])
        )
    scope[key] = value
seconds, scope["fit"] = timed(lambda: eval(job["call"], scope), 0.5)
result = np.asarray(eval(job["result"], scope), dtype=float)
np.r_[seconds, len(result), result.ravel(order="F")].tofile(folder / "out")
