"""Start-up time beside scikit-learn, the first compile, and the memory of a dense fit.

python benchmarks/footprint.py startup|memory
"""

import os
import subprocess
import sys
import tempfile
import tracemalloc

import problems
from harness import header, row, timed

import smallball as sb

FIT = """
import numpy as np
from {} import Lasso
X = np.random.rand(200, 1000)
Lasso().fit(X, X[:, 0] + np.random.rand(200))
"""


def launch(module, **environment):
    subprocess.run([sys.executable, "-c", FIT.format(module)], env=os.environ | environment, check=True)


def startup():
    with tempfile.TemporaryDirectory() as cache:
        cold = timed(lambda: launch("smallball", NUMBA_CACHE_DIR=cache), 0.1)[0]
        warm = timed(lambda: launch("smallball", NUMBA_CACHE_DIR=cache), 6)[0]
    peer = timed(lambda: launch("sklearn.linear_model"), 5)[0]
    header("First ever", "Cached", "scikit-learn", "Cached / scikit-learn")
    row(cold, warm, peer, warm / peer)


def memory():
    header("Problem", "Peak extra memory / size of X")
    for shape in problems.SHAPES[1:]:
        X, y, _ = problems.regression(*shape)
        sb.Lasso().fit(X, y)
        tracemalloc.start()
        sb.Lasso().fit(X, y)
        row("{} x {}".format(*X.shape), tracemalloc.get_traced_memory()[1] / X.nbytes)
        tracemalloc.stop()


if __name__ == "__main__":
    {"startup": startup, "memory": memory}[sys.argv[1]]()
