"""``smallball demo``."""

from argparse import Namespace

from sklearn.datasets import load_diabetes

from ..estimators.presets import Lasso


def run(options: Namespace) -> None:
    data = load_diabetes(scaled=False)
    model = Lasso().fit(data.data, data.target)
    model.column_labels_ = data.feature_names
    print("Disease progression of 442 diabetes patients (Efron, Hastie, Johnstone and Tibshirani, 2004).")
    print(model.summary())
