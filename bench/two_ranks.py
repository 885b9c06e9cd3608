"""Compare two CPU ranks of one thread with two independent runs of one thread, side by side.

Both keep two cores busy with the same work, so what the ranks lose is the cost of summing gradients and of waiting for
each other. ResNet-34's U-Net, 8 images of 128x128 a rank.
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import BIN, run_libunet, write_data

BATCH = 8
EPOCHS = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=BIN, help="the tools' folder")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    shares = []
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        write_data(options.bin, Path(folder), 4 * BATCH, 128)

        def rate(devices: str) -> float:
            more = ["--devices", devices, "--threads", 1, "--steps-per-epoch", 4]
            batch = BATCH * len(devices.split(","))
            return run_libunet(options.bin, Path(folder), batch, EPOCHS, *more).images_per_second

        for _ in range(options.rounds):
            apart, together = sum(pool.map(rate, ["cpu", "cpu"])), rate("cpu,cpu")
            shares.append(together / apart)
            print(f"two runs {apart:.2f} images/s, two ranks {together:.2f}: {shares[-1]:.1%}", flush=True)
    print(f"the median is {statistics.median(shares):.1%}")


if __name__ == "__main__":
    main()
