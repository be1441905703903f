"""``smallball demo``."""

from argparse import Namespace

import polars as pl
from sklearn.datasets import load_diabetes

from ..tables import Roles, Table
from ..tables.model import prepare
from .fit import check_files
from .output import say
from .result import conclude

NAMES = (
    "age",
    "sex",
    "body mass index",
    "blood pressure",
    "total cholesterol",
    "LDL",
    "HDL",
    "cholesterol / HDL",
    "log triglycerides",
    "blood sugar",
)
ABOUT = "Progression of diabetes after one year (Efron, Hastie, Johnstone and Tibshirani, 2004)."


def run(options: Namespace) -> None:
    check_files(options)
    data = load_diabetes(scaled=False)
    table = Table.of("diabetes", pl.DataFrame(data.data, NAMES).with_columns(progression=data.target))
    table.notes.append(ABOUT)
    conclude(table, prepare(table, "progression", Roles()), options)
    if not options.json:
        say("\nNow on your own table: smallball fit data.csv --target COLUMN")
