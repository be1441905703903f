"""``smallball fit``."""

import os
from argparse import Namespace
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path

from .._extras import require
from ..tables import read_table
from ..tables.model import prepare
from ..tables.reading import PARQUET, WORKBOOKS
from .options import check_outputs, reading, roles
from .startup import import_scikit_learn, meanwhile

# From this many bytes on, reading takes long enough to hide the loading of the estimators.
LARGE = 3 * 10**7


def run(options: Namespace) -> None:
    check_files(options, options.data)
    with meanwhile(_warm_up) if os.path.getsize(options.data) > LARGE else nullcontext():
        table = read_table(options.data, reading(options))
        data = prepare(table, options.target, roles(options))
    import_scikit_learn()
    from .result import conclude  # Only now, so that a mistake in the file is reported at once.

    conclude(table, data, options)


def check_files(options: Namespace, *inputs: str) -> None:
    outputs = {"--out": options.out, "--report": options.report}
    check_outputs(outputs, *inputs)
    for option, file in outputs.items():
        if file and Path(file).suffix.lower() in (".csv", ".tsv", *WORKBOOKS, *PARQUET):
            example = "model.smallball" if option == "--out" else "report.html"
            raise ValueError(f"{file} is named like a table, which {option} does not write: use {example}.")
    if options.report:
        require("matplotlib", "plot", "--report")


def _warm_up() -> None:
    import_scikit_learn()
    import_module(".result", __package__).warm_up()
