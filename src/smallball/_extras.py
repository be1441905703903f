"""Optional dependencies."""

from importlib.util import find_spec


def require(module: str, extra: str, purpose: str) -> None:
    """Say what to install if `module` is missing."""
    if find_spec(module) is None:
        raise ImportError(
            f'{purpose} needs {module}: run pip install {module}, or pip install ".[{extra}]" in the '
            "smallball source folder."
        )
