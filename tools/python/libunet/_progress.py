"""A live line of progress, in a notebook or on a terminal."""

from __future__ import annotations

import html
import math
import sys
import time
from typing import Any, TextIO


def notebook_display() -> Any:
    """Return IPython's display() if this is a kernel, and otherwise None."""
    ipython = sys.modules.get("IPython")
    in_kernel = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    return sys.modules["IPython.display"].display if in_kernel else None


class Progress:
    def __init__(self) -> None:
        self._display = notebook_display()
        self._handle: Any = None
        self._terminal = not self._display and sys.stderr.isatty()
        live = self._display or self._terminal
        self._pause = 0.2 if live else 30.0  # A log gets a plain line now and then.
        self._shown = -math.inf if live else time.monotonic()

    def show(self, label: str, fraction: float, detail: str) -> None:
        if time.monotonic() - self._shown < self._pause:
            return
        self._shown = time.monotonic()
        if self._display:
            bar = f'<progress value="{fraction:.3f}"></progress>'
            self._update(
                {"text/html": f"{html.escape(label)} {bar} {html.escape(detail)}", "text/plain": f"{label}: {detail}"}
            )
        elif self._terminal:  # A line that wrapped could not be redrawn, so wrapping is off for it.
            print(f"\r\033[?7l{label}: {detail}\033[K\033[?7h", end="", file=sys.stderr, flush=True)
        else:
            print(f"{label}: {detail}", file=sys.stderr, flush=True)

    def print(self, line: str, file: TextIO) -> None:
        if self._terminal:
            self.close()
        print(line, file=file, flush=True)

    def close(self) -> None:
        if self._handle:
            self._update({"text/html": "", "text/plain": ""})
        elif self._terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)

    def _update(self, forms: dict[str, str]) -> None:
        if self._handle:
            self._handle.update(forms, raw=True)
        else:
            self._handle = self._display(forms, raw=True, display_id=True)
