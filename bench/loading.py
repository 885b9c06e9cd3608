"""Load 6000x3000 JPEGs and their masks at 800x800 with libunet and with fastai, on one core, and compare.
Then time the scan of 1,000 and of 10,000 small items.

    tests/peers/python bench/loading.py

Both give normalised batches with no augmentation. They take turns in fresh processes, libunet with an empty cache.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import BIN, CLASSES, run_measured, write_data
from PIL import Image

WIDTH, HEIGHT = 6000, 3000
SIZE = 800
BATCH = 4


def write_photographs(folder: Path, count: int) -> None:
    """Noise at several scales, which compresses about as a photograph does, and masks of blobs."""
    random = np.random.default_rng(0)

    def field(cell: int, bands: int) -> Image.Image:
        coarse = random.integers(0, 256, (HEIGHT // cell, WIDTH // cell, bands), np.uint8).squeeze()
        return Image.fromarray(coarse).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC)

    for kind in ("images", "masks"):
        (folder / kind).mkdir(parents=True)
    for index in range(count):
        image = Image.blend(Image.blend(field(200, 3), field(20, 3), 0.3), field(2, 1).convert("RGB"), 0.1)
        image.save(folder / f"images/{index}.jpg", quality=90)
        field(300, 1).point(lambda level: level * CLASSES // 256).save(folder / f"masks/{index}.png")


def load_with_fastai(data: Path, epochs: int) -> dict[str, object]:
    import fastai.vision.all as fa
    import torch

    torch.set_num_threads(1)
    start = time.perf_counter()
    loaders = fa.DataBlock(
        blocks=(fa.ImageBlock, fa.MaskBlock(list(range(CLASSES)))),
        get_items=lambda folder: fa.get_image_files(folder / "images"),
        get_y=lambda path: data / "masks" / f"{path.stem}.png",
        splitter=fa.IndexSplitter([]),
        item_tfms=fa.Resize(SIZE, method="squish"),
        batch_tfms=fa.Normalize.from_stats(*fa.imagenet_stats, cuda=False),
    ).dataloaders(data, bs=BATCH, num_workers=0, device="cpu")
    marks = [time.perf_counter()]
    for _ in range(epochs):
        for _batch in loaders.train:
            pass
        marks.append(time.perf_counter())
    return {"scan": marks[0] - start, "epochs": np.diff(marks).tolist()}


def first_and_later(command: list[object]) -> tuple[float, float]:
    """Return the seconds of the scan with the first epoch, and of a later epoch."""
    times = json.loads(run_measured(command)[0].splitlines()[-1])
    return times["scan"] + times["epochs"][0], statistics.median(times["epochs"][1:])


def compare_loading(tools: Path, folder: Path, count: int, rounds: int) -> None:
    write_photographs(folder, count)
    ours, theirs = [], []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as cache:
            loader = tools.parent / "bench/bench_loader"
            ours.append(first_and_later([loader, folder, "--cache-dir", cache, "--size", SIZE, "--batch-size", BATCH]))
        theirs.append(first_and_later([sys.executable, __file__, "--fastai-on", folder]))

    megabytes = statistics.mean(path.stat().st_size for path in (folder / "images").iterdir()) / 1e6
    print(f"{count} JPEGs of {WIDTH}x{HEIGHT} and {megabytes:.1f} MB, to {SIZE}x{SIZE}; the median of {rounds} rounds")
    for part, name in enumerate(("the scan and the first epoch", "a later epoch")):
        ratios = [b[part] / a[part] for a, b in zip(ours, theirs, strict=True)]
        mine, other = (1e3 * statistics.median(times[part] for times in side) / count for side in (ours, theirs))
        print(f"{name}: libunet {mine:.1f} ms an item, fastai {other:.1f} ms; ", end="")
        print(f"{statistics.median(ratios):.1f} times as fast ({min(ratios):.1f} to {max(ratios):.1f})")


def compare_scans(tools: Path, folder: Path, rounds: int) -> None:
    loader = tools.parent / "bench/bench_loader"
    seconds: dict[int, list[float]] = {1_000: [], 10_000: []}
    for count in seconds:
        write_data(tools, folder / str(count), count, 64)
    for _ in range(rounds):
        for count, times in seconds.items():
            text, _ = run_measured([loader, folder / str(count), "--size", 64, "--epochs", 0])
            times.append(json.loads(text.splitlines()[-1])["scan"])
    few, many = (statistics.median(times) for times in seconds.values())
    print(f"scanning 1,000 items of 64x64: {few:.2f} s; 10,000: {many:.2f} s, {many / few:.1f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, default=BIN, help="the tools' folder")
    parser.add_argument("--count", type=int, default=24, help=f"a multiple of {BATCH}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--fastai-on", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fastai_on:
        print(json.dumps(load_with_fastai(options.fastai_on, 2)))
        return

    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        compare_loading(options.bin, Path(folder) / "large", options.count, options.rounds)
        compare_scans(options.bin, Path(folder), options.rounds)


if __name__ == "__main__":
    main()
