"""Undersampled MRI: a complex image from a quarter of its Fourier coefficients."""

import numpy as np
from ct import phantom, show
from figure import run
from scipy import fft
from scipy.sparse.linalg import LinearOperator

import smallball as sb


def frequencies(rng, size, share):
    """A random share of the spectrum's flat indices, denser near its centre."""
    radius = np.hypot(*np.meshgrid(*[fft.fftfreq(size, 1 / size)] * 2)).ravel()
    odds = np.where(radius <= size / 32, 1e9, 1 / (1 + (16 * radius / size) ** 2))
    return np.sort(rng.choice(size**2, int(share * size**2), replace=False, p=odds / odds.sum()))


def scanner(shape, kept):
    def adjoint(values):
        spectrum = np.zeros(shape, complex)
        spectrum.flat[kept] = values
        return fft.ifft2(spectrum, norm="ortho").ravel()

    def forward(w):
        return fft.fft2(w.reshape(shape), norm="ortho").ravel()[kept]

    return LinearOperator((len(kept), np.prod(shape)), forward, adjoint, dtype=complex)


def draw(axes, quick):
    rng, truth = np.random.default_rng(0), phantom(64 if quick else 192)
    A = scanner(truth.shape, frequencies(rng, len(truth), 0.25))
    y = A @ truth.ravel() + 0.02 * rng.standard_normal(2 * A.shape[0]).view(complex)
    tv = sb.solve(A, y, sb.penalties.TV(truth.shape), tol="statistical")
    show(axes, truth, {"Zero-filled": A.H @ y, "Total variation": tv.coef})


if __name__ == "__main__":
    run(draw, columns=3)
