"""Small data sets that tests write, and what a dry run makes of them."""

import csv
import json
import re
import shlex
import subprocess
from dataclasses import dataclass

import numpy as np
import tifffile
from PIL import Image

from libunet._tools import tool

SIZE = (40, 56)
STEMS = ["a1", "a2", "a3", "a4"]
QUICK = ["--arch", "tiny", "--pretrained", "none", "--devices", "cpu", "--batch-size", "2"]


def photo(seed, size=SIZE):
    return np.random.default_rng(seed).integers(20, 230, (*size, 3), np.uint8)


def blocks(seed, classes=3):
    """A mask with a block of each class."""
    mask = np.zeros(SIZE, np.uint8)
    for label in range(1, classes):
        mask[2 + seed : 14 + seed, 14 * label - 12 : 14 * label] = label
    return mask


def save(path, content, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    elif isinstance(content, dict | list):
        path.write_text(json.dumps(content))
    elif path.suffix == ".npy":
        np.save(path, content)
    elif path.suffix == ".tif":
        rgb = content.ndim == 3 and content.shape[2] == 3
        tifffile.imwrite(path, content, **{"photometric": "rgb" if rgb else "minisblack", **options})
    else:
        Image.fromarray(content).save(path, **options)


def save_pairs(root, image="images/{}.png", mask="masks/{}.png", stems=STEMS):
    for seed, stem in enumerate(stems):
        save(root / image.format(stem), photo(seed))
        if mask:
            save(root / mask.format(stem), blocks(seed))


def no_data_tag(value):
    return [(42113, "s", 0, str(value), True)]


def geo_tags(epsg, corner, step):
    keys = (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, epsg)
    return [(33550, "d", 3, (step, step, 0)), (33922, "d", 6, (0, 0, 0, *corner, 0)), (34735, "H", 16, keys)]


def pixels_of(path):
    with Image.open(path) as image:
        return np.asarray(image)


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def tensors_of(path):
    """The bytes of a safetensors file's tensors."""
    content = path.read_bytes()
    return content[8 + int.from_bytes(content[:8], "little") :]


@dataclass
class Seen:
    summary: dict
    warnings: str
    images: dict
    targets: dict
    valid: list


def _dry_run(root, words):
    words = [*(words if "--images" in words else [root, *words]), *QUICK, "--dry-run", "--json"]
    command = [tool("unet_train"), *words, "--dump-items", root.parent / "dump"]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60)


def read(root, *words):
    done = _dry_run(root, words)
    assert done.returncode == 0, done.stderr
    dump = root.parent / "dump"

    def pictures(side):
        paths = sorted((dump / side).rglob("*.png"))
        found = {str(path.relative_to(dump / side).with_suffix("")): pixels_of(path) for path in paths}
        for path in paths:
            path.unlink()
        return found

    valid = [name.removesuffix(".png") for name in (dump / "valid.txt").read_text().split()]
    return Seen(json.loads(done.stdout), done.stderr, pictures("images"), pictures("targets"), valid)


def refusal(root, *words):
    done = _dry_run(root, words)
    assert done.returncode == 2, done.stderr
    return done.stderr


def hinted(message):
    """The options that a refusal ends with."""
    return shlex.split(re.search(r"(?:with|pass|:) (--[a-z]+ [^;]*)$", message.strip()).group(1))


def assert_blocks(seen, stems=STEMS):
    assert sorted(seen.targets) == sorted(stems)
    for seed, stem in enumerate(stems):
        np.testing.assert_array_equal(seen.targets[stem], blocks(seed))
