"""Printing results, clear of the progress line."""

import json
import math
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import progress


def say(*paragraphs: str) -> None:
    progress.clear()
    print(*filter(None, paragraphs), sep="\n\n")


def remark(lines: Iterable[str]) -> None:
    """Say something without disturbing a result that another program reads."""
    progress.clear()
    for line in lines:
        print(line, file=sys.stderr)


def say_json(content: dict[str, Any]) -> None:
    say(json.dumps(_strict(content), indent=2, allow_nan=False))


def _strict(value: Any) -> Any:
    """Plain data, with null for the numbers that JSON lacks."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
