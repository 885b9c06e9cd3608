"""How libunet's CPU training scales with the threads and with the pixels. The runs take turns."""

from __future__ import annotations

import argparse
import statistics
import tempfile
from pathlib import Path

from measure import BIN, run_libunet, write_data

BATCH = 8
SMALL, LARGE = 128, 416  # 10.6 times the pixels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=BIN, help="the tools' folder")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    by_threads, by_pixels = [], []
    with tempfile.TemporaryDirectory() as folder:

        def pixels_a_second(size: int, threads: int, steps: int) -> float:
            more = ["--devices", "cpu", "--threads", threads, "--size", size, "--steps-per-epoch", steps]
            return size**2 * run_libunet(options.bin, Path(folder, str(size)), BATCH, 2, *more).images_per_second

        for size in (SMALL, LARGE):
            write_data(options.bin, Path(folder, str(size)), BATCH, size)
        for _ in range(options.rounds):
            one, two, large = pixels_a_second(SMALL, 1, 4), pixels_a_second(SMALL, 2, 8), pixels_a_second(LARGE, 2, 1)
            by_threads.append(two / one)
            by_pixels.append(two / large)

    for text, ratios in (
        (f"two threads against one, at {BATCH}x{SMALL}x{SMALL}", by_threads),
        (f"time a pixel at {BATCH}x{LARGE}x{LARGE} against that size", by_pixels),
    ):
        print(f"{text}: {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
