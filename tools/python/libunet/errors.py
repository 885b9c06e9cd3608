"""What libunet raises."""

from __future__ import annotations

from pathlib import Path


class Error(RuntimeError):
    """Any failure. Its text has a line for each cause."""


class InputError(Error, ValueError):
    """A failure that is mended by changing an option or a file."""


class Interrupted(KeyboardInterrupt):
    """Training was told to stop, and has. `folder` holds its checkpoint, or is None if it had not begun."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(f"go on with out={str(folder)!r}, resume=True" if folder else "stopped before it began")
        self.folder = folder
