"""Denoising, sparse-view CT and undersampled MRI problems."""

import sys
from pathlib import Path

import numpy as np
import pylops
from skimage import color, data, transform, util

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from ct import radon
from mri import frequencies


def picture(name, size):
    """A scikit-image sample, in grey levels from 0 to 1."""
    image = util.img_as_float(getattr(data, name)())
    image = color.rgb2gray(image) if image.ndim == 3 else image
    return transform.resize(image, (size, size), anti_aliasing=image.shape[0] > size)


def psnr(estimate, truth):
    return -10 * np.log10(np.mean((np.abs(estimate).reshape(truth.shape) - truth) ** 2))


def ct(image, angles=30, noise=0.01, seed=0):
    A = radon(len(image), angles)
    clean = A @ image.ravel()
    return A, clean + noise * clean.max() * np.random.default_rng(seed).standard_normal(len(clean))


def mri(image, share=0.25, noise=0.03, seed=0):
    """A unitary Fourier transform, sampled more densely near its centre."""
    rng, size = np.random.default_rng(seed), len(image)
    kept = frequencies(rng, size, share)
    fourier = pylops.signalprocessing.FFT2D((size, size), norm="ortho", engine="scipy")
    A = pylops.Restriction(size**2, kept, dtype=complex) @ fourier
    errors = rng.standard_normal(2 * len(kept)).view(complex) * noise / np.sqrt(2)
    return A, A @ image.ravel().astype(complex) + errors
