"""Measure how long training waits between epochs of two steps, on one thread, with another core free for saving.

The wait is the time from one epoch's start to the next, less what history.csv gives for its steps and validation.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import socket
import statistics
import subprocess
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from measure import BIN, write_data

CASES = [("resnet34", 128, 8, 8), ("resnet34", 64, 4, 12), ("tiny", 64, 8, 60)]  # network, size, batch, epochs


def epoch_starts(command: list[str]) -> list[float]:
    """Run it, and return when each epoch began, as the tool tells the Python package."""
    ours, theirs = socket.socketpair()
    environment = os.environ | {"UNET_LISTENER": str(theirs.fileno())}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, pass_fds=[theirs.fileno()], stdout=quiet, stderr=quiet) as process:
        theirs.close()
        starts = [time.perf_counter() for line in ours.makefile() if json.loads(line).get("detail") == "0/2"]
    if process.returncode != 0:
        raise SystemExit(f"{command[0]} failed")
    return starts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=BIN, help="the tools' folder")
    tools = parser.parse_args().bin
    for arch, size, batch, epochs in CASES:
        with tempfile.TemporaryDirectory() as data, tempfile.TemporaryDirectory() as out:
            write_data(tools, Path(data), 5 * batch // 2, size)
            options = f"--arch {arch} --pretrained none --batch-size {batch} --epochs {epochs} --steps-per-epoch 2"
            options += " --lr 1e-4 --threads 1 --devices cpu"
            starts = epoch_starts([str(tools / "unet_train"), data, "--out", out, *options.split()])
            with open(Path(out) / "history.csv", newline="") as file:
                seconds = [float(row["seconds"]) for row in csv.DictReader(file)][:-1]
        waits = [b - a - busy for (a, b), busy in zip(pairwise(starts), seconds, strict=True)]
        print(
            f"{arch} at {batch}x{size}x{size}: an epoch takes {statistics.mean(seconds):.3f} s, "
            f"and the wait after it {sum(waits) / sum(seconds):.1%} of that"
        )


if __name__ == "__main__":
    main()
