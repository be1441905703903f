"""Progress of long work. Whoever wants it opens `shown`, and code at any depth calls `report`."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class _Display:
    """One line that is rewritten on a terminal. Anywhere else, a new line now and then."""

    def __init__(self, delay: float) -> None:
        self.stream, self.live = sys.stderr, sys.stderr.isatty()
        self.start = time.monotonic()
        self.due = self.start + delay
        self.width = 0

    def show(self, text: str) -> None:
        now = time.monotonic()
        line = f"[{now - self.start:.1f} s] {text}"
        if self.live:
            line = line[: shutil.get_terminal_size().columns - 1]
            print(f"\r{line:<{self.width}}", end="", file=self.stream, flush=True)
            self.width = len(line)
        else:
            print(line, file=self.stream, flush=True)
        self.due = now + (0.1 if self.live else 1.0)

    def clear(self) -> None:
        if self.width:
            print("\r" + " " * self.width + "\r", end="", file=self.stream, flush=True)
            self.width = 0


_display: ContextVar[_Display | None] = ContextVar("display", default=None)


@contextmanager
def shown(enabled: bool = True, delay: float = 0.0) -> Iterator[None]:
    """Show what this thread reports on standard error, from `delay` seconds on. The outermost use decides."""
    if not enabled or _display.get() is not None:
        yield
        return
    display = _Display(delay)
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
        display.clear()


def report(template: str, *values: object) -> None:
    """Say what is being done. The template is formatted only if it is shown, so frequent calls are cheap."""
    display = _display.get()
    if display is not None and time.monotonic() >= display.due:
        display.show(template.format(*values))


def stage(text: str) -> None:
    """Announce a step that may run for long without reporting. It is shown at once."""
    if (display := _display.get()) is not None:
        display.show(text)


def clear() -> None:
    """Make room for other output."""
    if (display := _display.get()) is not None:
        display.clear()
