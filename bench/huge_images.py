"""Train the tiny network on tiles of ten 20,000x20,000 images, predict one, and show the memory and any seams.

    tests/peers/python bench/huge_images.py

The images are JPEG-compressed BigTIFFs, mosaics of generated shapes. It needs 17 GB of temporary disk space.
"""

from __future__ import annotations

import argparse
import io
import struct
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np
from measure import BIN, run_measured
from PIL import Image

CELL = 80  # one generated image
BLOCK = 400  # a TIFF's tile
BLOCKS = 64  # distinct ones
TILE = 256  # the network's
STEP = 192  # from one of those to the next


def write_bigtiff(path: Path, side: int, blocks: list[bytes], order: list[int], colour: bool) -> None:
    starts = np.cumsum([16, *map(len, blocks)]).tolist()
    tables = struct.pack(f"<{2 * len(order)}Q", *(starts[i] for i in order), *(len(blocks[i]) for i in order))
    short, long = 3, 16
    tags = [(256, long, 1, side), (257, long, 1, side), (258, short, 1, 8), (259, short, 1, 7 if colour else 8)]
    tags += [(262, short, 1, 6 if colour else 1), (277, short, 1, 3 if colour else 1)]
    tags += [(322, short, 1, BLOCK), (323, short, 1, BLOCK)]
    tags += [(324, long, len(order), starts[-1]), (325, long, len(order), starts[-1] + len(tables) // 2)]
    directory = struct.pack("<Q", len(tags)) + b"".join(struct.pack("<HHQQ", *tag) for tag in tags) + bytes(8)
    path.parent.mkdir(parents=True, exist_ok=True)
    header = b"II" + struct.pack("<HHHQ", 43, 8, 0, starts[-1] + len(tables))
    path.write_bytes(header + b"".join(blocks) + tables + directory)


def write_mosaics(tools: Path, folder: Path, side: int) -> tuple[list[Image.Image], list[int]]:
    """Return the blocks of the masks, and their order in the last."""
    across = BLOCK // CELL
    run_measured([tools / "unet_shapes", folder / "cells", "--count", BLOCKS * across**2, "--size", CELL])
    jpegs, masks = [], []
    for block in range(BLOCKS):
        image, mask = Image.new("RGB", (BLOCK, BLOCK)), Image.new("L", (BLOCK, BLOCK))
        for cell in range(across**2):
            for whole, kind in ((image, "images"), (mask, "masks")):
                part = Image.open(folder / f"cells/{kind}/{block * across**2 + cell:04}.png")
                whole.paste(part, (cell % across * CELL, cell // across * CELL))
        file = io.BytesIO()
        image.save(file, "JPEG", quality=90)
        jpegs.append(file.getvalue())
        masks.append(mask)
    packed = [zlib.compress(mask.tobytes()) for mask in masks]
    for index in range(10):
        order = np.random.default_rng(index).integers(0, BLOCKS, (side // BLOCK) ** 2).tolist()
        write_bigtiff(folder / f"data/images/{index}.tif", side, jpegs, order, True)
        write_bigtiff(folder / f"data/masks/{index}.tif", side, packed, order, False)
    (folder / "data/valid.txt").write_text("9\n")
    return masks, order


def show_seams(prediction: Path, masks: list[Image.Image], order: list[int]) -> None:
    """A seam is a line of errors, so it would show at some place within the step from tile to tile."""
    Image.MAX_IMAGE_PIXELS = None
    guess = np.asarray(Image.open(prediction))
    across = len(guess) // BLOCK
    by_row, by_column = np.zeros(len(guess)), np.zeros(len(guess))
    for row in range(across):
        truth = np.hstack([np.asarray(masks[index]) for index in order[row * across : (row + 1) * across]])
        wrong = guess[row * BLOCK : (row + 1) * BLOCK] != truth
        by_row[row * BLOCK : (row + 1) * BLOCK] = wrong.mean(1)
        by_column += wrong.mean(0) / across
    period = int(np.lcm(STEP, CELL))
    for name, errors in (("row", by_row), ("column", by_column)):
        by_place = errors[: len(errors) // period * period].reshape(-1, STEP).mean(0)
        print(f"wrong pixels by {name} within a step: {by_place.min():.3%} to {by_place.max():.3%}; ", end="")
        overlap, rest = np.split(by_place, [TILE - STEP])
        print(f"{overlap.mean():.3%} where tiles overlap, {rest.mean():.3%} elsewhere")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, default=BIN, help="the tools' folder")
    parser.add_argument("--side", type=int, default=20_000, help=f"a multiple of {BLOCK}")
    parser.add_argument("--devices", default="cpu")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        masks, order = write_mosaics(options.bin, folder, options.side)
        train = [options.bin / "unet_train", folder / "data", "--arch", "tiny", "--resize", "tile", "--size", TILE]
        train += ["--batch-size", 4, "--epochs", 1, "--steps-per-epoch", 400, "--lr", 3e-3]
        train += ["--cache-dir", folder / "cache", "--out", folder / "run"]
        predict = [options.bin / "unet_predict", folder / "run", folder / "data/images/9.tif", "--out", folder / "out"]
        for what, command in (("the scan, training and validation", train), ("prediction", predict)):
            start = time.perf_counter()
            _, peak = run_measured([*command, "--devices", options.devices])
            print(f"{what}: {peak / 2**30:.2f} GiB at the peak, {time.perf_counter() - start:.0f} s", flush=True)
        show_seams(folder / "out/9.png", masks, order)


if __name__ == "__main__":
    main()
