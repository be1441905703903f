"""Imports run one way."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import smallball

SOURCE = Path(smallball.__file__).parent
# Each may import from the lines above it. Private modules and `progress` come before all.
LAYERS = [
    "penalties losses designs",
    "problems fantope features",
    "solvers",
    "calibration results",
    "fitting complex_data contract",
    "functional constraints refitting",
    "denoising completion blending theory",
    "estimators",
    "diagnostics tables",
    "storage",
    "plot",
    "cli",
    "__main__",
]
HEIGHT = {name: height for height, line in enumerate(LAYERS, 1) for name in line.split()}


def height(name):
    return 0 if (name.startswith("_") and name not in HEIGHT) or name == "progress" else HEIGHT[name]


def test_no_module_imports_from_a_higher_layer():
    upward = []
    for file in SOURCE.rglob("*.py"):
        parts = file.relative_to(SOURCE.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1])).split(".")
                for other in module[1:2] or [alias.name for alias in node.names]:
                    if other != parts[1] and height(other) >= max(height(parts[1]), 1):
                        upward.append(f"{'.'.join(parts)} imports {other}")
    assert upward == []


def test_the_functions_do_not_load_scikit_learn():
    code = "import sys, smallball as sb; sb.solve, sb.denoise, sb.interpolate; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "sklearn" not in loaded
