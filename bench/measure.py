"""What the benchmarks share: generated data, and one timed run of unet_train."""

from __future__ import annotations

import csv
import os
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

CLASSES = 12
BIN = Path(__file__).resolve().parent.parent / "build/bin"


@dataclass(frozen=True)
class Result:
    images_per_second: float
    peak_bytes: int  # resident, of the whole process


def write_data(tools: Path, folder: Path, count: int, size: int) -> None:
    command = [str(tools / "unet_shapes"), str(folder), "--count", str(count), "--size", str(size)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    (folder / "codes.txt").write_text("".join(f"class {index}\n" for index in range(CLASSES)))


def run_measured(command: Sequence[object], groups: list[int] | None = None) -> tuple[str, int]:
    """Return a command's output and its peak resident memory. With `groups`, it leads a group, which is added there."""
    with tempfile.TemporaryFile("w+") as output:
        words = [str(word) for word in command]
        process = subprocess.Popen(words, stdout=output, stderr=output, start_new_session=groups is not None)
        if groups is not None:
            groups.append(process.pid)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    if process.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{text}")
    return text, usage.ru_maxrss * 1024


def steady_rate(rates: Sequence[float]) -> float:
    """The first epoch pays for page faults and for choosing algorithms."""
    return statistics.median(rates[1:])


def run_libunet(
    tools: Path, data: Path, batch: int, epochs: int, *more: object, groups: list[int] | None = None
) -> Result:
    with tempfile.TemporaryDirectory() as out:
        options = ["--pretrained", "none", "--valid-pct", 0, "--no-augment", "--lr", 1e-4, "--out", out]
        _, peak = run_measured(
            [tools / "unet_train", data, *options, "--batch-size", batch, "--epochs", epochs, *more], groups
        )
        with open(Path(out) / "history.csv", newline="") as file:
            return Result(steady_rate([float(row["images_per_second"]) for row in csv.DictReader(file)]), peak)
