"""Objects that touch."""

import json

import numpy as np
import pytest
from scipy import ndimage
from sets import QUICK, photo, pixels_of, read, refusal, rows_of, save
from skimage import measure

import libunet

SIDE = 48


def discs(seed):
    """A numbered mask of two pairs of discs that touch, and its image."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:SIDE, :SIDE]
    centres = []
    for row in (12, 36):
        middle, angle = (row, random.uniform(16, 32)), random.uniform(-0.6, 0.6)
        centres += [middle + side * 6 * np.array([np.sin(angle), np.cos(angle)]) for side in (-1, 1)]
    distances = np.stack([np.hypot(y - cy, x - cx) for cy, cx in centres])
    numbers = np.where(distances.min(0) < 7.5, 300 * (distances.argmin(0) + 1), 0).astype(np.uint16)
    image = np.where(numbers > 0, 230 - 12 * distances.min(0), 20) + random.uniform(0, 20, numbers.shape)
    return image.astype(np.uint8), numbers


def with_rims(numbers):
    disc = np.hypot(*np.mgrid[-2:3, -2:3]) <= 2
    inside = ndimage.minimum_filter(numbers, footprint=disc, mode="nearest") == ndimage.maximum_filter(
        numbers, footprint=disc, mode="nearest"
    )
    return np.where(numbers == 0, 0, np.where(inside, 1, 2))


def as_numbers(root, stem, numbers):
    save(root / f"masks/{stem}.png", numbers)


def as_colours(root, stem, numbers):
    save(root / f"masks/{stem}.png", np.dstack([numbers >> 8, numbers & 255, 0 * numbers]).astype(np.uint8))


def as_files(root, stem, numbers):
    for number in np.unique(numbers)[1:]:
        save(root / f"masks/{stem}/{number:x}.png", (255 * (numbers == number)).astype(np.uint8))


def as_shapes(root, stem, numbers):
    shapes = []
    for y, row in enumerate(numbers):
        for number in np.unique(row[row > 0]):
            columns = np.flatnonzero(row == number)
            left, right = int(columns[0]), int(columns[-1]) + 1
            shapes.append((number, [[[left, y], [right, y], [right, y + 1], [left, y + 1], [left, y]]]))
    features = [
        {"geometry": {"type": "MultiPolygon", "coordinates": [ring for own, ring in shapes if own == number]}}
        for number in np.unique(numbers)[1:]
    ]
    save(root / f"labels/{stem}.geojson", {"type": "FeatureCollection", "features": features})


@pytest.mark.parametrize("write", [as_numbers, as_colours, as_files, as_shapes])
def test_each_object_gets_a_rim(root, write):
    for seed in range(3):
        save(root / f"images/{seed}.png", discs(seed)[0])
        write(root, seed, discs(seed)[1])
    seen = read(root, "--instances")
    assert seen.summary["classes"] == ["background", "object", "boundary"]
    for seed in range(3):
        np.testing.assert_array_equal(seen.targets[str(seed)], with_rims(discs(seed)[1]))


def test_a_folder_for_each_image_with_a_file_for_each_object(root):
    numbers = np.arange(1, 37).reshape(6, 6).repeat(8, 0).repeat(8, 1)
    for name in "abc":
        save(root / f"{name}/images/{name}.png", photo(0, (SIDE, SIDE)))
        for number in range(1, 37):
            save(root / f"{name}/masks/{number * 7919:x}.png", (255 * (numbers == number)).astype(np.uint8))
    assert "--instances" in refusal(root)
    np.testing.assert_array_equal(read(root, "--instances").targets["a"], with_rims(numbers))


def test_an_ignored_number_is_no_object(root):
    for seed in range(2):
        save(root / f"images/{seed}.png", discs(seed)[0])
        save(root / f"masks/{seed}.png", (discs(seed)[1] // 300).astype(np.uint8))
    targets = read(root, "--instances", "--ignore", 1).targets["0"]
    np.testing.assert_array_equal(targets, np.where(discs(0)[1] == 300, 255, with_rims(discs(0)[1])))
    save(root / "codes.txt", "background\ncat\ndog")
    assert "need shapes" in refusal(root, "--instances")


def test_touching_discs_are_counted_apart(root, run_tool, tmp_path):
    for seed in range(40):
        save(root / f"images/{seed}.png", discs(seed)[0])
        save(root / f"masks/{seed}.png", discs(seed)[1])
    run_tool("unet_train", root, *QUICK, "--instances", "--epochs", 10, "--lr", 3e-3, "--out", tmp_path / "run")
    # Tall enough to be parted in several bands of rows.
    save(tmp_path / "new/a.png", np.vstack([discs(seed)[0] for seed in range(100, 112)]))
    words = ["--out", tmp_path, "--objects", "--tile", SIDE]
    run_tool("unet_predict", tmp_path / "run", tmp_path / "new", *words)
    mask, numbers = pixels_of(tmp_path / "a.png"), pixels_of(tmp_path / "a.objects.png")
    assert set(np.unique(mask)) == {0, 1} and measure.label(mask).max() <= 24
    np.testing.assert_array_equal(numbers > 0, mask > 0)
    areas = [int(row["area"]) for row in rows_of(tmp_path / "objects.csv")]
    assert len(areas) == 48 and min(areas) > 130

    scores = json.loads(run_tool("unet_eval", tmp_path / "run", root, "--json", "--devices", "cpu"))
    assert [one["name"] for one in scores["classes"]] == ["background", "object"]
    assert (scores["objects"]["found"], scores["objects"]["false"]) == (32, 0)
    model = libunet.Model(tmp_path / "run", device="cpu")
    np.testing.assert_array_equal(model.objects(discs(0)[0]).numbers > 0, model.predict(discs(0)[0]) == 1)
