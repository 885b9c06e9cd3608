"""Compare two CPU ranks of one thread with two independent runs of one thread, side by side.

Both keep two cores busy with the same work, so what the ranks lose is the cost of summing gradients and of waiting for
each other. ResNet-34's U-Net, 8 images of 128x128 a rank.

A shared machine's speed drifts by more than that cost. So both are started together and take turns of a quarter of a
second, which gives them the same machine; the rates are doubled to make up for it.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import os
import signal
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import BIN, run_libunet, write_data

BATCH = 8
STEPS = 8  # in each of two epochs, of which the second counts
TURN_SECONDS = 0.25


def send(groups: list[int], number: int) -> None:
    for group in groups:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, number)


def one_round(tools: Path, data: Path) -> tuple[float, float]:
    """Return the images a second of the two runs together, and of the two ranks."""
    runs: list[int] = []
    ranks: list[int] = []

    def rate(devices: str, groups: list[int]) -> float:
        more = ["--devices", devices, "--threads", 1, "--steps-per-epoch", STEPS]
        return 2 * run_libunet(tools, data, BATCH * len(devices.split(",")), 2, *more, groups=groups).images_per_second

    with ThreadPoolExecutor(3) as pool:
        rates = [pool.submit(rate, *job) for job in (("cpu", runs), ("cpu", runs), ("cpu,cpu", ranks))]
        try:
            for waiting, running in itertools.cycle([(runs, ranks), (ranks, runs)]):
                send(waiting, signal.SIGSTOP)
                send(running, signal.SIGCONT)
                time.sleep(TURN_SECONDS)
                if all(job.done() for job in rates):
                    break
        finally:
            send(runs + ranks, signal.SIGKILL)
    return rates[0].result() + rates[1].result(), rates[2].result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, default=BIN, help="the tools' folder")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    shares = []
    with tempfile.TemporaryDirectory() as folder:
        write_data(options.bin, Path(folder), 4 * BATCH, 128)
        for _ in range(options.rounds):
            apart, together = one_round(options.bin, Path(folder))
            shares.append(together / apart)
            print(f"two runs {apart:.2f} images/s, two ranks {together:.2f}: {shares[-1]:.1%}", flush=True)
    print(f"the median is {statistics.median(shares):.1%}")


if __name__ == "__main__":
    main()
