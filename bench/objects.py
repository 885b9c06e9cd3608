"""Time and memory of unet_predict --objects, beside the prediction alone. From the project's root:

tests/peers/python bench/objects.py [--bin DIR] [--side N]
"""

from __future__ import annotations

import argparse
import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import BIN, run_measured
from PIL import Image

PITCH = 20


def write_dots(image: Path, side: int, mask: Path | None = None) -> None:
    """Write a square image with a ring in every cell of a grid."""
    y, x = np.mgrid[:PITCH, :PITCH] - PITCH / 2
    ring = (abs(np.hypot(y, x) - 5) < 2.5).astype(np.uint8)
    for path, cell in ((image, 200 * ring + 20), (mask, ring)):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.tile(cell, (side // PITCH, side // PITCH))).save(path, compress_level=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=BIN)
    parser.add_argument("--side", type=int, default=20_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        write_dots(root / "data/images/a.png", 600, root / "data/masks/a.png")
        options = "--arch tiny --decoder smp --resize tile --size 64 --batch-size 4 --valid-pct 0 --lr 3e-3"
        run_measured([args.bin / "unet_train", root / "data", *options.split(), "--out", root / "run"])
        for side in (round(args.side / 10**0.5), args.side):
            # In a process of its own, or the tool would start with this one's peak of memory.
            writer = multiprocessing.Process(target=write_dots, args=(root / "large.png", side))
            writer.start()
            writer.join()
            for more in ([], ["--objects"]):
                began = time.monotonic()
                words = [args.bin / "unet_predict", root / "run", root / "large.png", "--out", root / "out"]
                text, peak = run_measured([*words, "--tile", 512, "--devices", "cpu", *more])
                found = text.strip().rpartition(", with ")[2] if more else "the mask alone"
                print(f"{side}x{side}, {found}: {time.monotonic() - began:.1f} s, {peak / 2**20:.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
