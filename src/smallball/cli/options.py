"""What the commands that take a table make of their options."""

import os
from argparse import Namespace
from dataclasses import fields
from pathlib import Path

from ..tables import Reading, Roles


def reading(options: Namespace) -> Reading:
    return Reading(**{field.name: getattr(options, field.name) for field in fields(Reading)})


def roles(options: Namespace) -> Roles:
    return Roles(options.drop, options.categorical, options.numeric)


def check_outputs(outputs: dict[str, str | None], *inputs: str) -> None:
    """Before any work, refuse a file, given by its option, that cannot be written or is needed as it is."""
    taken = list(inputs)
    for option, file in outputs.items():
        if file is None:
            continue
        path = Path(file).resolve()
        if path.is_dir() or not path.parent.is_dir():
            problem = "is a folder" if path.is_dir() else "is in a folder that does not exist"
            raise ValueError(f"{file} {problem}: give {option} another name.")
        for other in taken:
            if path == Path(other).resolve() or (
                path.exists() and os.path.exists(other) and path.samefile(other)
            ):
                use = "an input" if other in inputs else "another output"
                raise ValueError(
                    f"{file} is also {use}, and would be overwritten: give {option} another name."
                )
        taken.append(file)
