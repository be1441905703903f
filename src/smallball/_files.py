"""Writing files so that a failure loses nothing."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4


@contextmanager
def replacing(file: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `file` only once it is complete."""
    if os.path.exists(file) and not os.path.isfile(file):  # A device or a pipe must not be replaced.
        with open(file, "wb") as stream:
            yield stream
        return
    path = Path(file).resolve()
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        with open(draft, "xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(file)) from None
    finally:
        draft.unlink(missing_ok=True)
