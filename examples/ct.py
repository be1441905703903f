"""Sparse-view CT: 30 angles, where ridge leaves streaks and total variation does not."""

import numpy as np
from figure import run
from scipy import sparse

import smallball as sb

# Level, half-axes and centre of each ellipse.
ELLIPSES = [
    (1, 0.72, 0.9, 0, 0),
    (-0.7, 0.66, 0.84, 0, 0),
    (0.4, 0.2, 0.3, -0.25, -0.2),
    (-0.2, 0.15, 0.35, 0.3, 0.1),
]
SPOTS = [(0.5, 0.05, 0.05, across, 0.6) for across in (-0.2, 0, 0.2)]


def phantom(size):
    down, across = np.meshgrid(*[np.linspace(-1, 1, size)] * 2, indexing="ij")
    return sum(
        level * (np.hypot((across - x) / a, (down - y) / b) <= 1) for level, a, b, x, y in ELLIPSES + SPOTS
    )


def radon(size, angles):
    """Line integrals as a sparse matrix: each pixel is shared between its two nearest detector cells."""
    cells = int(np.ceil(size * np.sqrt(2))) + 2
    rows, columns = np.mgrid[:size, :size].reshape(2, -1) - (size - 1) / 2
    blocks = []
    for angle in np.arange(angles) * np.pi / angles:
        position = columns * np.cos(angle) - rows * np.sin(angle) + (cells - 1) / 2
        low = np.floor(position).astype(int)
        entries = (
            np.r_[low + 1 - position, position - low],
            (np.r_[low, low + 1], np.tile(np.arange(size**2), 2)),
        )
        blocks.append(sparse.csr_array(entries, shape=(cells, size**2)))
    return sparse.vstack(blocks, format="csr")


def show(axes, truth, estimates):
    for axis, (title, image) in zip(axes, {"Truth": truth, **estimates}.items(), strict=True):
        image = np.abs(image).reshape(truth.shape)
        error = np.mean((image - truth) ** 2)
        axis.imshow(image, cmap="gray", vmin=0, vmax=1)
        axis.set_title(f"{title}: {-10 * np.log10(error):.1f} dB" if error > 1e-20 else title)
        axis.set_axis_off()


def draw(axes, quick):
    truth = phantom(24 if quick else 128)
    A = radon(len(truth), angles=30)
    y = A @ truth.ravel()
    y += 0.01 * y.max() * np.random.default_rng(0).standard_normal(len(y))
    ridge = sb.solve(A, y, sb.penalties.SquaredL2(), tol="statistical")
    tv = sb.solve(A, y, sb.penalties.TV(truth.shape), positive=True, tol="statistical")
    show(axes, truth, {"Ridge": ridge.coef, "Total variation": tv.coef})


if __name__ == "__main__":
    run(draw, columns=3)
