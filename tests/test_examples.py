"""Every example draws its figure."""

import runpy
from pathlib import Path

import numpy as np
import pytest

matplotlib = pytest.importorskip("matplotlib")
EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(autouse=True)
def _importable_and_offscreen(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    matplotlib.use("Agg")


@pytest.mark.parametrize("name", sorted({file.name for file in EXAMPLES.glob("*.py")} - {"figure.py"}))
def test_quick_mode_saves_a_figure(name, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", [name, "--quick", "--out", str(tmp_path / "figure.png")])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert (tmp_path / "figure.png").stat().st_size > 5000


def test_overfitting_is_benign_only_for_the_spiked_spectrum():
    example = runpy.run_path(str(EXAMPLES / "benign_overfitting.py"))
    flat, spiked = (
        example["ridge_curves"](each, [1e-8, 0.01, 0.1, 10], 25)[0] for each in example["SPECTRA"].values()
    )
    np.testing.assert_allclose(flat, [2.86, 1.15, 0.49, 0.85], rtol=0.2)
    np.testing.assert_allclose(spiked, [0.033, 0.032, 0.042, 0.82], rtol=0.2)
