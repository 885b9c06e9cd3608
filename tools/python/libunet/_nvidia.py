"""NVIDIA's libraries, as the `cuda` extra installs them."""

from __future__ import annotations

import os
import sys
from pathlib import Path


def offer_wheels() -> None:
    """Tell the engine and the tools where the wheels are, unless the user has named other folders."""
    folders = [Path(entry, "nvidia").absolute() for entry in sys.path]
    # Wheels for CUDA 12, such as those of an older PyTorch, have no such folder.
    if any(os.path.isdir(folder / "cu13") for folder in folders):
        os.environ.setdefault("UNET_NVIDIA_PATH", ":".join(str(folder) for folder in folders if os.path.isdir(folder)))
