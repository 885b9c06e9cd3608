"""Time and memory of reading a COCO file, as it grows. From the project's root:

tests/peers/python bench/shapes.py [--bin DIR] [--megabytes N]
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

SIDE = 256
SHAPES_AN_IMAGE = 200


def write_set(root: Path, megabytes: float, decimals: int) -> int:
    """Write outlines of 24 points until the file has that size, and return their count."""
    random = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    outlines = [random.uniform(20, SIDE - 20, 2) + random.uniform(4, 12, (24, 1)) * circle for _ in range(997)]
    texts = [",".join(f"{value:.{decimals}f}" for value in outline.ravel()) for outline in outlines]
    (root / "images").mkdir()
    Image.new("RGB", (SIDE, SIDE)).save(root / "images/0.png")
    count = 0
    with (root / "coco.json").open("w") as file:
        file.write('{"annotations":[')
        while count % SHAPES_AN_IMAGE or file.tell() < megabytes * 1e6:
            fields = f'"id":{count},"image_id":{count // SHAPES_AN_IMAGE},"category_id":{count % 3}'
            file.write(f'{"," * (count > 0)}{{{fields},"segmentation":[[{texts[count % len(texts)]}]]}}')
            count += 1
        images = [{"id": index, "file_name": f"{index}.png"} for index in range(count // SHAPES_AN_IMAGE)]
        categories = [{"id": index, "name": name} for index, name in enumerate("abc")]
        file.write(f'],"images":{json.dumps(images)},"categories":{json.dumps(categories)}}}')
    for index in range(1, len(images)):
        os.link(root / "images/0.png", root / f"images/{index}.png")
    return count


def scan(tool: Path, root: Path) -> tuple[float, int]:
    """Return the seconds and the peak bytes of a dry run, which draws every mask."""
    began = time.monotonic()
    words = [str(tool), str(root), "--dry-run", "--devices", "cpu", "--arch", "tiny"]
    _, status, usage = os.wait4(subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit(f"unet_train failed with status {status}")
    return time.monotonic() - began, usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("build/bin"))
    parser.add_argument("--megabytes", type=float, default=500)
    args = parser.parse_args()
    for decimals in (2, 0):
        times = []
        for megabytes in (args.megabytes / 10, args.megabytes):
            with tempfile.TemporaryDirectory() as folder:
                count = write_set(Path(folder), megabytes, decimals)
                seconds, peak = scan(args.bin / "unet_train", Path(folder))
            times.append(seconds)
            print(f"{decimals} decimals, {megabytes:g} MB, {count} shapes: {seconds:.1f} s, {peak / 1e6:.0f} MB")
        print(f"  ten times the shapes take {times[1] / times[0]:.1f} times as long")


if __name__ == "__main__":
    main()
