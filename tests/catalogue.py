"""One instance of every kind of penalty, on twelve coefficients."""

import cvxpy as cp
import numpy as np

from smallball import penalties as P

DIM, SHAPE = 12, (3, 4)
RNG = np.random.default_rng(0)
ATOMS = RNG.standard_normal((30, DIM))
LABELS = np.array([2, 0, 1, 3] * 3)


class OwnNorm(P.Penalty):
    """A user's norm, from value and prox alone."""

    def value(self, w):
        return np.abs(w).sum() + np.linalg.norm(w)

    def prox(self, v, step):
        w = np.sign(v) * np.maximum(np.abs(v) - step, 0)
        return w * max(1 - step / (np.linalg.norm(w) or 1), 0)

    def as_cvxpy(self, w):
        return cp.norm1(w) + cp.norm(w)


class BestAtom:
    def __init__(self, table):
        self.table = table

    def __call__(self, z):
        return self.table[np.abs(self.table @ z).argmax()]


CONVEX = {
    "l1": P.L1(),
    "weighted l1": P.L1(np.r_[0, np.inf, np.linspace(0.5, 2, DIM - 2)]),
    "positive l1": P.L1(positive=True),
    "l2": P.L2(),
    "ridge": P.SquaredL2(),
    "elastic net": P.ElasticNet(0.3),
    "l1.5": P.Lp(1.5),
    "l4": P.Lp(4),
    "l-infinity": P.Lp(np.inf),
    "slope": P.Slope(np.linspace(2, 0.5, DIM)),
    "group": P.Group(LABELS),
    "sparse group": P.SparseGroup(LABELS, 0.4),
    "trend": P.Analysis(np.diff(np.eye(DIM), 2, axis=0)),
    "frame": P.Analysis(RNG.standard_normal((20, DIM))),
    "cycle": P.Analysis(np.eye(DIM) - np.roll(np.eye(DIM), 1, axis=0)),
    "tv": P.TV(),
    "tv image": P.TV(SHAPE),
    "tv anisotropic": P.TV(SHAPE, isotropic=False),
    "tv volume": P.TV((2, 3, 2)),
    "tv colour": P.TV((3, 2), channels=2),
    "positive tv": P.Positive(P.TV(SHAPE)),
    "positive group": P.Positive(P.Group(LABELS)),
    "cone": P.Cone(np.r_[np.eye(4)[:, LABELS], RNG.random((3, DIM))]),
    "wedge": P.Wedge(),
    "atoms": P.Atomic(ATOMS),
    "oracle": P.Atomic(BestAtom(ATOMS)),
    "nuclear": P.Nuclear(SHAPE),
    "schatten 1.5": P.Schatten(1.5, SHAPE),
    "spectral": P.Schatten(np.inf, SHAPE),
    "frobenius": P.Frobenius(SHAPE),
    "max-norm": P.MaxNorm(SHAPE),
    "scaled": 0.3 * P.Group(LABELS),
    "l1 + ridge": P.L1() + 2 * P.SquaredL2(),
    "group + ridge": P.Group(LABELS) + P.SquaredL2(),
    "fused": 0.5 * P.L1() + P.TV(),
    "sparse and low-rank": 0.3 * P.L1() + P.Nuclear(SHAPE),
    "tv + trend": P.TV() + P.Analysis(np.diff(np.eye(DIM), 2, axis=0)),
    "l1 squared": 0.5 * P.L1() ** 2,
    "tv squared": P.TV(SHAPE) ** 2,
    "sparse plus low-rank": P.InfConvolution(0.6 * P.L1(), P.Nuclear(SHAPE)),
    "spikes plus steps": P.InfConvolution(P.L1(), P.TV()),
    "own": OwnNorm(),
}
NON_CONVEX = {
    "l0.5": P.Lp(0.5),
    "weak l1": P.WeakLp(1),
    "weak l2": P.WeakLp(2),
    "schatten 0.5": P.Schatten(0.5, SHAPE),
    "scaled l0.8": 2 * P.Lp(0.8),
}
ALL = CONVEX | NON_CONVEX


def data(rows=30, seed=0):
    """Correlated columns, and a truth with zeros, ties and both signs."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, DIM)) + 0.7 * rng.standard_normal((rows, 1))
    return X, X @ [2, 2, 2, 0, 0, 0, 0, -1, -1, 0, 0, 1] + 0.5 * rng.standard_normal(rows)
