"""Ask the planner what fits on each size of GPU, and print the tables of docs/large-images.md. It needs no GPU."""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from measure import BIN, write_data

GIB = 2**30
CARDS = (8, 12, 24, 80)
STEP = 100  # pixels


class Planner:
    def __init__(self, tools: Path, data: Path) -> None:
        self.command = [str(tools / "unet_train"), str(data), "--pretrained", "none", "--dry-run", "--json"]

    def plan(self, size: str, batch: int, gpus: int, gib: float, *more: str) -> dict[str, Any] | None:
        devices = ",".join(str(index) for index in range(gpus))
        options = ["--size", size, "--batch-size", str(batch), "--devices", devices, "--parallel", "spatial"]
        options += ["--precision", "bf16", "--memory-limit", f"{gib}GiB", "--micro-batches", "1", *more]
        done = subprocess.run([*self.command, *options], capture_output=True, text=True)
        if done.returncode != 0 and "out of memory" not in done.stderr:
            raise SystemExit(done.stderr)
        return json.loads(done.stdout) if done.returncode == 0 else None

    def largest_side(self, batch: int, gpus: int, gib: int, *more: str) -> int:
        fits, too_large = 1, 30_000 // STEP
        while too_large - fits > 1:
            middle = (fits + too_large) // 2
            if self.plan(str(middle * STEP), batch, gpus, gib, *more):
                fits = middle
            else:
                too_large = middle
        return fits * STEP


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=BIN)
    tools = parser.parse_args().bin
    with tempfile.TemporaryDirectory() as folder:
        write_data(tools, Path(folder), 20, 32)
        planner = Planner(tools, Path(folder))

        for size, batch, gpus, gib in (
            ("3000x6000", 1, 1, 11),
            ("1200", 16, 1, 20),
            ("3000x6000", 1, 2, 6.5),
            ("3000x6000", 1, 4, 4),
        ):
            plain, plan = planner.plan(size, batch, gpus, 1024), planner.plan(size, batch, gpus, gib)
            assert plain and plan
            peaks = (f"{one['peak_bytes'] / GIB:.1f} GiB" for one in (plain, plan))
            means = ", ".join([f"strips of {plan['strip_rows']} rows", *plan["recomputed"]])
            print_row(f"{batch} of {size} on {gpus}", f"{gib} GiB", *peaks, f"{plan['extra_work']:.1%}", means)

        print()
        plainly = ("--stream-tail", "off", "--recompute", "none")
        for batch, gpus, more in (
            (16, 1, plainly),
            (16, 1, ()),
            (4, 1, ()),
            (1, 1, plainly),
            (1, 1, ()),
            (1, 2, ()),
            (1, 4, ()),
        ):
            sides = (f"{planner.largest_side(batch, gpus, gib, *more)}²" for gib in CARDS)
            print_row(f"{batch} on {gpus}{', unplanned' if more else ''}", *sides)


if __name__ == "__main__":
    main()
