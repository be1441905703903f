"""Denoising, sparse-view CT and undersampled MRI problems."""

import numpy as np
import pylops
from scipy import sparse
from skimage import color, data, transform, util


def picture(name, size):
    """A scikit-image sample, in grey levels from 0 to 1."""
    image = util.img_as_float(getattr(data, name)())
    image = color.rgb2gray(image) if image.ndim == 3 else image
    return transform.resize(image, (size, size), anti_aliasing=image.shape[0] > size)


def psnr(estimate, truth):
    return -10 * np.log10(np.mean((np.abs(estimate).reshape(truth.shape) - truth) ** 2))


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


def ct(image, angles=30, noise=0.01, seed=0):
    A = radon(len(image), angles)
    clean = A @ image.ravel()
    return A, clean + noise * clean.max() * np.random.default_rng(seed).standard_normal(len(clean))


def mri(image, share=0.25, noise=0.03, seed=0):
    """A unitary Fourier transform, sampled more densely near its centre."""
    rng, size = np.random.default_rng(seed), len(image)
    radius = np.hypot(*np.meshgrid(*[np.fft.fftfreq(size, 1 / size)] * 2)).ravel()
    odds = np.where(radius <= 8, 1e9, 1 / (1 + (radius / 16) ** 2))
    kept = np.sort(rng.choice(size**2, int(share * size**2), replace=False, p=odds / odds.sum()))
    fourier = pylops.signalprocessing.FFT2D((size, size), norm="ortho", engine="scipy")
    A = pylops.Restriction(size**2, kept, dtype=complex) @ fourier
    errors = rng.standard_normal(2 * len(kept)).view(complex) * noise / np.sqrt(2)
    return A, A @ image.ravel().astype(complex) + errors
