"""The programs that come with the package."""

from __future__ import annotations

import os
import sys
from pathlib import Path


def tool(name: str) -> Path:
    return Path(__file__).parent / "bin" / name


def main() -> None:
    """Become the tool that this script is named after."""
    program = tool(Path(sys.argv[0]).name)
    os.execv(program, [str(program), *sys.argv[1:]])
