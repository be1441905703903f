"""``smallball fit``."""

from argparse import Namespace

import polars as pl

from ..estimators.presets import Lasso


def run(options: Namespace) -> None:
    frame = pl.read_csv(options.data, null_values=["NA", "#N/A"], infer_schema_length=None)
    frame = frame.drop(options.drop).select(pl.selectors.numeric()).drop_nulls(options.target)
    X = frame.drop(options.target).fill_null(strategy="mean")
    print(Lasso(options.alpha or "auto").fit(X, frame[options.target]).summary())
