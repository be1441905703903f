"""Timing, tables, and peers that live in another environment (`make peers`)."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import sparse

HERE = Path(__file__).parent
PEERS = HERE.parent / ".peers"


def timed(call, seconds=1.0):
    """The median time of `call`, and its result. It is repeated for about `seconds`, after one warm-up.

    A first call longer than `seconds` is the measurement, so compile kernels on a small input first.
    """
    times = []
    while sum(times) < seconds and len(times) < 50:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:] or times)), result


def in_r(call, result, **inputs):
    """Like `timed`, for the R expression `call`. `result` turns its value, `fit`, into a numeric matrix."""
    return _external([PEERS / "r/bin/Rscript", HERE / "peer.R"], call, result, inputs)


def in_adelie(call, result, **inputs):
    """Like `in_r`, for Python expressions that may use `ad` and `np`."""
    return _external([PEERS / "adelie/bin/python", HERE / "peer_adelie.py"], call, result, inputs)


def _external(command, call, result, inputs):
    with tempfile.TemporaryDirectory() as name:
        folder, shapes = Path(name), {}
        for key, value in inputs.items():
            if sparse.issparse(value):
                entries = value.tocoo()
                shapes[key] = {"shape": [entries.nnz, 3], "sparse": value.shape}
                value = np.c_[entries.row, entries.col, entries.data]
            else:
                shapes[key] = {"shape": np.shape(value)}
            np.asarray(value, dtype=float).ravel(order="F").tofile(folder / key)
        (folder / "job.json").write_text(json.dumps({"call": call, "result": result, "inputs": shapes}))
        subprocess.run([*command, folder], check=True)
        seconds, rows, *values = np.fromfile(folder / "out")
        return seconds, np.reshape(values, (int(rows), -1), order="F")


def loosest(run, settings, accurate):
    """The time of `run(setting)`, which returns (seconds, result), at the first `accurate` setting."""
    for setting in settings:
        seconds, result = run(setting)
        if accurate(result):
            return seconds
    return np.inf


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def row(*cells):
    """Print one row of a Markdown table."""
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
