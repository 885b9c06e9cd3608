"""Objects, against scikit-image and Shapely, from masks of noise."""

import json

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image
from sets import QUICK, blocks, geo_tags, no_data_tag, photo, pixels_of, rows_of, save, save_pairs
from skimage import measure

import libunet

NAMES = ["background", '=cmd|"x",<b>', "né", "d"]


@pytest.fixture(scope="module")
def tiled(tmp_path_factory, run_tool):
    """A model of tiles that gives each class of a pixel by its colour, so noise has many objects."""
    root = tmp_path_factory.mktemp("colours")
    for seed in range(8):
        mask = np.random.default_rng(seed).integers(0, 4, (16, 16), np.uint8).repeat(2, 0).repeat(2, 1)
        save(root / f"data/images/{seed}.png", coloured(mask))
        save(root / f"data/masks/{seed}.png", mask)
    save(root / "data/codes.txt", "\n".join(NAMES))
    options = ["--resize", "tile", "--size", 32, "--epochs", 15, "--lr", 5e-3, "--no-augment"]
    run_tool("unet_train", root / "data", *QUICK, *options, "--out", root / "run")
    return root / "run"


def coloured(mask):
    return np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 0, 255]], np.uint8)[mask]


def noise(seed, shares, size=(70, 90)):
    return coloured(np.random.default_rng(seed).choice(4, size, p=shares))


def covered(geometry, shape):
    y, x = np.mgrid[: shape[0], : shape[1]] + 0.5
    return shapely.contains_xy(geometry, x, y)


@pytest.mark.parametrize("shares", [(0.4, 0.2, 0.2, 0.2), (0.4, 0.6, 0, 0), (0.15, 0.85, 0, 0)])
@pytest.mark.parametrize("min_area", [0, 4])
def test_objects_are_those_of_scikit_image(tiled, run_tool, tmp_path, shares, min_area):
    save(tmp_path / "in/-a,b.png", noise(1, shares))
    run_tool("unet_predict", tiled, tmp_path / "in", "--out", tmp_path / "plain", "--probabilities")
    run_tool("unet_predict", tiled, tmp_path / "in", "--out", tmp_path, "--objects", "--min-area", min_area)
    mask = pixels_of(tmp_path / "plain/-a,b.png").copy()
    numbers = measure.label(mask)
    mask[np.bincount(numbers.ravel())[numbers] < min_area] = 0
    numbers = measure.label(mask)
    np.testing.assert_array_equal(pixels_of(tmp_path / "-a,b.png"), mask)
    np.testing.assert_array_equal(pixels_of(tmp_path / "-a,b.objects.png"), numbers)

    own = np.take_along_axis(np.load(tmp_path / "plain/-a,b.probabilities.npy"), mask[None], 0)[0]
    features = json.loads((tmp_path / "-a,b.geojson").read_text())["features"]
    found = libunet.Model(tiled, device="cpu").objects(noise(1, shares), min_area=min_area)
    np.testing.assert_array_equal(found.numbers, numbers)
    regions = measure.regionprops(numbers, own)
    rows = rows_of(tmp_path / "objects.csv")
    for region, row, feature, entry, outline in zip(regions, rows, features, found.table, found.outlines, strict=True):
        top, left, bottom, right = region.bbox
        want = {"object": region.label, "area": region.area, "x": region.centroid[1], "y": region.centroid[0]}
        want |= {"left": left, "top": top, "width": right - left, "height": bottom - top}
        want |= {"confidence": region.intensity_mean}
        assert {key: float(row[key]) for key in want} == pytest.approx(want, abs=1e-3)
        assert {key: entry[key] for key in want} == pytest.approx(want, abs=1e-3)
        name = NAMES[mask[tuple(region.coords[0])]]
        assert (row["image"], row["class"]) == ("'-a,b.png", "'" * name.startswith("=") + name)
        assert entry["class"] == feature["properties"]["class"] == name
        geometry = shapely.geometry.shape(feature["geometry"])
        assert geometry.is_valid and geometry.area == region.area and geometry == shapely.geometry.shape(outline)
        np.testing.assert_array_equal(covered(geometry, mask.shape), numbers == region.label)


def test_an_image_with_no_objects_has_a_count(tiled, run_tool, tmp_path):
    save(tmp_path / "in/empty.png", coloured(np.zeros((40, 56), int)))
    save(tmp_path / "in/two.png", coloured(blocks(0)))
    run_tool("unet_predict", tiled, tmp_path / "in", "--out", tmp_path, "--objects", "--min-area", 50)
    counts = [(row["image"], row["objects"], row["n:né"]) for row in rows_of(tmp_path / "counts.csv")]
    assert counts == [("empty.png", "0", "0"), ("two.png", "2", "1")]
    assert json.loads((tmp_path / "empty.geojson").read_text())["features"] == []


@pytest.mark.parametrize("threshold", [0, 0.3, 0.9])
def test_threshold_is_the_least_probability(tiled, run_tool, tmp_path, threshold):
    save(tmp_path / "in/a.png", photo(0) // 2)
    run_tool("unet_predict", tiled, tmp_path / "in", "--out", tmp_path, "--threshold", threshold, "--probabilities")
    others = np.load(tmp_path / "a.probabilities.npy")[1:]
    want = np.where(others.max(0) >= threshold, others.argmax(0) + 1, 0)
    np.testing.assert_array_equal(pixels_of(tmp_path / "a.png"), want)
    np.testing.assert_array_equal(libunet.Model(tiled, device="cpu").predict(photo(0) // 2, threshold=threshold), want)


def test_outlines_lie_on_the_map_and_no_data_is_no_object(tiled, run_tool, tmp_path):
    image = coloured(blocks(0))
    image[:, 20:] = 7
    save(tmp_path / "in/a.tif", image, extratags=geo_tags(32633, (500_000, 4_000_000), 0.5) + no_data_tag(7))
    run_tool("unet_predict", tiled, tmp_path / "in", "--out", tmp_path, "--objects", "--min-area", 20)
    assert (pixels_of(tmp_path / "a.png")[:, 20:] == 255).all()
    numbers = pixels_of(tmp_path / "a.objects.png")
    assert numbers.max() == 2 and not numbers[:, 20:].any()
    np.testing.assert_array_equal(libunet.Model(tiled).objects(tmp_path / "in/a.tif", min_area=20).numbers, numbers)
    collection = json.loads((tmp_path / "a.geojson").read_text())
    assert collection["crs"]["properties"]["name"].endswith("EPSG::32633")
    outline = shapely.geometry.shape(collection["features"][0]["geometry"])
    assert outline.exterior.is_ccw
    in_pixels = shapely.transform(outline, lambda points: (points - (500_000, 4_000_000)) / (0.5, -0.5))
    np.testing.assert_array_equal(covered(in_pixels, numbers.shape), numbers == 1)


def test_a_world_file_is_about_the_stored_pixels(tiled, run_tool, tmp_path):
    places = []
    for turn in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = turn
        save(tmp_path / f"in/{turn}.png", coloured(blocks(0, 2)), exif=exif)
        save(tmp_path / f"in/{turn}.pgw", "2\n0\n0\n-2\n101\n499\n")
    run_tool("unet_predict", tiled, tmp_path / "in", "--out", tmp_path, "--objects", "--min-area", 50)
    for turn in range(1, 9):
        (feature,) = json.loads((tmp_path / f"{turn}.geojson").read_text())["features"]
        places.append(shapely.geometry.shape(feature["geometry"]).centroid.coords[0])
    np.testing.assert_allclose(places, [(116, 484)] * 8, atol=1)


def test_a_stack_has_objects_in_each_slice(tiled, run_tool, tmp_path):
    slices = np.stack([coloured(blocks(0, classes)) for classes in (2, 3)])
    save(tmp_path / "in/a.tif", slices, photometric="rgb")
    run_tool("unet_predict", tiled, tmp_path / "in", "--out", tmp_path, "--objects", "--min-area", 50)
    assert tifffile.imread(tmp_path / "a.objects.tif").max((1, 2)).tolist() == [1, 2]
    assert [row["image"] for row in rows_of(tmp_path / "objects.csv")] == ["a.tif[0]", "a.tif[1]", "a.tif[1]"]
    assert len(json.loads((tmp_path / "a.1.geojson").read_text())["features"]) == 2


def test_eval_counts_objects_and_ranks_wrong_masks_first(tiled, run_tool, root, tmp_path):
    for seed in range(4):
        save(root / f"images/{seed}.png", coloured(blocks(seed)))
        save(root / f"masks/{seed}.png", blocks(seed))
    save(root / "masks/2.png", blocks(2, 4))  # One more than the image has.
    save(root / "masks/1.png", np.roll(blocks(1), 20, 0))
    words = ["--split", "all", "--min-area", 20, "--json", "--per-image", tmp_path / "rank.csv"]
    scores = json.loads(run_tool("unet_eval", tiled, root, *words, "--devices", "cpu").splitlines()[0])
    counts = [[one["objects"][key] for key in ("found", "missed", "false")] for one in scores["classes"][1:]]
    assert counts == [[3, 1, 1], [3, 1, 1], [0, 1, 0]]
    rows = rows_of(tmp_path / "rank.csv")
    assert [(row["image"], row["missed"]) for row in rows[:2]] == [("1.png", "2"), ("2.png", "1")]

    model = libunet.Model(tiled, device="cpu")
    truth = np.stack([pixels_of(root / f"masks/{seed}.png") for seed in range(4)])
    guess = np.stack([model.probabilities(root / f"images/{seed}.png") for seed in range(4)])
    loss = -np.log(np.take_along_axis(guess[1], truth[1:2], 0)).mean()
    assert float(rows[0]["loss"]) == pytest.approx(loss, rel=1e-3)
    for point in scores["curve"][9::20]:
        mask = np.where(guess[:, 1:].max(1) >= point["threshold"], guess[:, 1:].argmax(1) + 1, 0)
        hits = ((mask == truth) & (mask > 0)).sum()
        assert point["recall"] == pytest.approx(hits / (truth > 0).sum(), abs=2e-3)
        assert point["f1"] == pytest.approx(2 * hits / ((mask > 0).sum() + (truth > 0).sum()), abs=2e-3)
    best = next(point for point in scores["curve"] if point["threshold"] == scores["suggested_threshold"])
    assert best["f1"] == max(point["f1"] for point in scores["curve"])


def test_overlapping_classes_each_have_their_objects(run_tool, root, tmp_path):
    save_pairs(root)
    run_tool("unet_train", root, *QUICK, "--multilabel", "--epochs", 0, "--out", tmp_path / "run")
    model = libunet.Model(tmp_path / "run", device="cpu")
    middle = float(np.median(model.probabilities(photo(0))))
    masks = model.predict(photo(0), threshold=middle)
    np.testing.assert_array_equal(masks, model.probabilities(photo(0)) >= middle)
    areas = [region.area for mask in masks for region in measure.regionprops(measure.label(mask))]
    assert len(areas) > 2 and [one["area"] for one in model.objects(photo(0), threshold=middle).table] == areas


@pytest.mark.parametrize("words", [["--objects"], ["--threshold", 0.5], ["--min-area", 3]])
def test_only_masks_have_objects(noisy_model, data, run_tool, tmp_path, words):
    message = run_tool("unet_predict", noisy_model("classify"), data["restore"], "--out", tmp_path, *words, status=2)
    assert f"{words[0]} does not go with" in message
