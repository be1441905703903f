"""One lasso fit on 200 rows and 1,000 features: the path that it walked, and its estimate of the error."""

import numpy as np
from figure import run

import smallball as sb


def draw(axes, quick):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 1000))
    y = X[:, :3] @ [3, -2, 1] + rng.standard_normal(200)
    model = sb.Lasso().fit(X, y)
    sb.plot.path(model, ax=axes[0])
    sb.plot.risk(model, ax=axes[1])


if __name__ == "__main__":
    run(draw, columns=2)
