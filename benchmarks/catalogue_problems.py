"""For each convex penalty, a truth with the structure that it favours."""

import numpy as np
import problems
from scipy import sparse

from smallball import penalties as P


def low_rank(rng, shape, rank=2):
    return (rng.standard_normal((shape[0], rank)) @ rng.standard_normal((rank, shape[1]))).ravel()


def boxes(rng, shape):
    image = np.zeros(shape)
    for _ in range(3):
        corner = [rng.integers(size // 2 + 1) for size in shape]
        image[tuple(slice(at, at + max(size // 2, 1)) for at, size in zip(corner, shape, strict=True))] += (
            rng.normal(0, 2)
        )
    return image.ravel()


def cases(rng, side):
    """Name: (penalty, structure, truth), on `side` squared coefficients. `side` is a multiple of 4."""
    p, square = side * side, (side, side)
    few = problems.sparse_truth(rng, p, side // 2)
    labels = np.arange(p) // 4
    grouped = rng.standard_normal(p) * np.isin(labels, rng.choice(p // 4, side // 4, replace=False))
    dense, signs = rng.standard_normal(p), rng.choice([-1.0, 1.0], p)
    steps = np.cumsum(problems.sparse_truth(rng, p, 4))
    bends = np.interp(np.arange(p), np.linspace(0, p, 7), rng.standard_normal(7))
    bump = np.repeat(problems.sparse_truth(rng, side, 2), side)
    atoms = rng.standard_normal((2 * p, p)) / side
    block = np.outer(*(problems.sparse_truth(rng, side, side // 3) for _ in range(2))).ravel()
    second = sparse.diags_array([1.0, -2.0, 1.0], offsets=[0, 1, 2], shape=(p - 2, p))
    windows = (np.arange(p) // 2 - np.arange(p // 2 - 1)[:, None]) // 2 == 0
    return {
        "L1": (P.L1(), "few non-zeros", few),
        "L2": (P.L2(), "dense", dense),
        "SquaredL2": (P.SquaredL2(), "dense", dense),
        "ElasticNet": (P.ElasticNet(0.5), "few non-zeros", few),
        "Lp(1.5)": (P.Lp(1.5), "heavy-tailed sizes", rng.standard_t(3, p)),
        "Lp(inf)": (P.Lp(np.inf), "equal sizes", signs),
        "Slope": (P.Slope(), "few non-zeros", few),
        "Group": (P.Group(labels), "few groups", grouped),
        "SparseGroup": (P.SparseGroup(labels), "few groups, half empty", grouped * (np.arange(p) % 2)),
        "Analysis": (P.Analysis(second), "few bends", bends),
        "TV, line": (P.TV(), "few jumps", steps),
        "TV, image": (P.TV(square), "flat regions", boxes(rng, square)),
        "TV, anisotropic": (P.TV(square, isotropic=False), "flat boxes", boxes(rng, square)),
        "TV, volume": (P.TV((side, side // 4, 4)), "flat regions", boxes(rng, (side, side // 4, 4))),
        "Cone": (P.Cone(windows * 1.0), "few overlapping windows", grouped),
        "Wedge": (P.Wedge(), "falling sizes", signs * np.exp(-2 * np.arange(p) / side)),
        "Atomic": (P.Atomic(atoms), "few atoms", problems.sparse_truth(rng, 2 * p, side // 2) @ atoms),
        "Nuclear": (P.Nuclear(square), "low rank", low_rank(rng, square)),
        "Schatten(1.5)": (P.Schatten(1.5, square), "falling spectrum", low_rank(rng, square, side // 3)),
        "Frobenius": (P.Frobenius(square), "dense", dense),
        "MaxNorm": (
            P.MaxNorm(square),
            "low rank, equal sizes",
            np.outer(signs[:side], signs[-side:]).ravel(),
        ),
        "L1 + TV": (P.L1() + P.TV(), "few flat bumps", bump),
        "L1 + Nuclear": (0.5 * P.L1() + P.Nuclear(square), "sparse and low rank", block),
        "L1 ** 2": (P.L1() ** 2, "few non-zeros", few),
        "InfConvolution": (
            P.InfConvolution(side**-0.5 * P.L1(), P.Nuclear(square)),
            "sparse plus low rank",
            6 * few + low_rank(rng, square, 1),
        ),
    }


def draw(name, side, rows, seed):
    """The penalty, its structure, X, y and the truth, of norm 3 under unit noise."""
    rng = np.random.default_rng(seed)
    penalty, structure, truth = cases(rng, side)[name]
    X, truth = rng.standard_normal((rows, side * side)), 3 * truth / np.linalg.norm(truth)
    return penalty, structure, X, X @ truth + rng.standard_normal(rows), truth


NAMES = list(cases(np.random.default_rng(0), 4))
