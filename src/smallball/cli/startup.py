"""Loading the libraries takes most of a short run. This is what shortens it."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from threading import Thread
from types import ModuleType
from typing import Any

# scikit-learn imports these up front, which takes a second, and no command needs them from it.
UNUSED = ("pandas", "scipy.stats")


def tune_process() -> None:
    """Settings for a process that runs one command and ends."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("POLARS_THP", "1")  # Huge pages, for fewer faults while a large file is read.


class _Deferred(ModuleType):
    """Stands in for a module, and imports it if anything in it is used after all."""

    def __getattr__(self, name: str) -> Any:
        self.withdraw()
        return getattr(import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


def import_scikit_learn() -> None:
    deferred = {name: _Deferred(name) for name in UNUSED if name not in sys.modules and find_spec(name)}
    sys.modules.update(deferred)
    try:
        import_module("sklearn.base")
    finally:
        for module in deferred.values():
            module.withdraw()


@contextmanager
def meanwhile(work: Callable[[], None]) -> Iterator[None]:
    """Do `work` in another thread. An error or Ctrl-C in the body does not wait for it."""
    thread, interval = Thread(target=work, daemon=True), sys.getswitchinterval()
    sys.setswitchinterval(1e-4)  # Or each short call into Polars waits 5 ms for the interpreter.
    thread.start()
    try:
        yield
        thread.join()
    finally:
        sys.setswitchinterval(interval)
