"""Formats, pages and values, in training and in prediction."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from sets import (
    QUICK,
    SIZE,
    STEMS,
    assert_blocks,
    blocks,
    geo_tags,
    no_data_tag,
    photo,
    pixels_of,
    read,
    refusal,
    save,
    save_pairs,
)

import libunet


def save_images(root, name, make, **options):
    for seed, stem in enumerate(STEMS):
        save(root / "images" / name.format(stem), make(seed), **options)
        save(root / f"masks/{stem}.png", blocks(seed))


def plain_ppm(seed):
    return "P3\n# made by hand\n56 40\n255\n" + " ".join(map(str, photo(seed).ravel()))


@pytest.mark.parametrize(
    ("name", "make", "options"),
    [
        ("{}.webp", photo, {"lossless": True}),
        ("{}.ppm", photo, {}),
        ("{}.pnm", plain_ppm, {}),
        ("{}", photo, {"format": "PNG"}),
        ("{}.npy", photo, {}),
        ("{}.npy", lambda seed: np.asfortranarray(photo(seed)), {}),
        ("{}.npy", lambda seed: photo(seed).transpose(2, 0, 1).copy(), {}),
        ("{}.npy", lambda seed: (photo(seed).astype(np.uint16) * 257).astype(">u2"), {}),
        ("{}.tif", lambda seed: photo(seed).transpose(2, 0, 1), {}),
        ("{}.tif", lambda seed: photo(seed).transpose(2, 0, 1), {"ome": True, "metadata": {"axes": "CYX"}}),
    ],
)
def test_images(root, name, make, options):
    save_images(root, name, make, **options)
    np.testing.assert_array_equal(read(root).images["a3"], photo(2))


def test_masks_of_bits_and_arrays(root):
    save_pairs(root, mask=None)
    for seed, name in enumerate(["a1.pbm", "a2.npy", "a3.pgm", "a4.npy"]):
        save(root / "masks" / name, blocks(seed, 2).astype([bool, bool, np.uint8, np.float64][seed]))
    for seed, mask in enumerate(read(root).targets.values()):
        np.testing.assert_array_equal(mask, blocks(seed, 2))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a2.heic", b"\0\0\0\x18ftypheic" + bytes(99), "HEIC"),
        ("a2.jpg", b"\0\0\0\x0cjP  \r\n\x87\n" + bytes(99), "JPEG 2000"),
        ("a2.png", b"NRRD0004\n" + bytes(99), "a NRRD volume, where an image is expected"),
        ("a2.npy", np.array([{}]), "dtype"),
        ("a2.npy", np.zeros((2, 2, 2, 2)), "no image"),
        ("a2.pgm", b"P5 56 40 255 abc", "truncated"),
        ("a2.webp", b"RIFF\x40\0\0\0WEBPVP8L", "truncated"),
    ],
)
def test_refusals(root, name, content, cause):
    save_pairs(root)
    (root / "images/a2.png").unlink()
    save(root / "images" / name, content)
    message = refusal(root)
    assert name in message and cause in message


def test_an_array_beside_its_image_is_passed_over(root):
    save_pairs(root)
    save(root / "images/a1.npy", np.zeros(7))
    assert_blocks(read(root))


def save_stacks(root):
    for first, stem in enumerate(STEMS):
        channels = np.stack([photo(3 * first + z)[..., :2].transpose(2, 0, 1) for z in range(3)])
        metadata = {"axes": "CZYX" if first % 2 else "ZCYX"}
        save(root / f"images/{stem}.tif", channels.swapaxes(0, first % 2), ome=True, metadata=metadata)
        save(root / f"masks/{stem}.tif", np.stack([blocks(3 * first + z) for z in range(3)]))


def test_slices_are_items_and_a_stack_stays_whole(root):
    save_stacks(root)
    seen = read(root)
    assert len(seen.valid) == 3 and len({name[:2] for name in seen.valid}) == 1
    for seed, name in enumerate(sorted(seen.images)):
        np.testing.assert_array_equal(seen.images[name][..., :2], photo(seed)[..., :2])
        np.testing.assert_array_equal(seen.targets[name], blocks(seed))


def test_a_thumbnail_is_no_slice(root):
    save_pairs(root, "images/{}.tif")
    with tifffile.TiffWriter(root / "images/a1.tif") as file:
        file.write(photo(0))
        file.write(photo(0)[::4, ::4])
    np.testing.assert_array_equal(read(root).images["a1"], photo(0))


def train(run_tool, root, *words):
    run_tool("unet_train", root, *QUICK, "--epochs", 2, *words, "--out", root.parent / "run")
    return root.parent / "run"


def test_a_stack_is_predicted_as_a_stack(root, run_tool, tmp_path):
    save_stacks(root)
    run, out = train(run_tool, root), tmp_path / "out"
    run_tool("unet_predict", run, root / "images/a1.tif", "--out", out, "--logits", "--overlay")
    assert sorted(path.name for path in out.iterdir()) == ["a1.npy", "a1.overlay.tif", "a1.tif"]
    model = libunet.Model(run, device="cpu")
    each = np.stack([model.predict(photo(z)[..., :2].copy()) for z in range(3)])
    np.testing.assert_array_equal(tifffile.imread(out / "a1.tif"), each)
    np.testing.assert_array_equal(np.load(out / "a1.npy").argmax(1), each)
    np.testing.assert_array_equal(model.predict(root / "images/a1.tif"), each)
    assert '"images":3' in run_tool("unet_eval", run, root, "--json")


def ramp(seed, dtype, top):
    """From 0 to `top`."""
    levels = photo(seed)
    levels[0, :2] = [[0], [255]]
    return levels, np.asarray(levels * (top / 255) + (0.5 if top > 1 else 0), dtype)


@pytest.mark.parametrize(
    ("dtype", "top", "odd", "tagged", "columns", "level", "warning"),
    [
        (np.float32, 1, -9999, False, 9, 0, "no data"),
        (np.float32, 3000, -9999, False, 1, 0, "no data"),
        (np.int16, 4095, -32768, False, 9, 0, "no data"),
        (np.uint16, 4095, 65535, False, 9, 0, "no data"),
        (np.uint16, 4095, 65535, True, 9, 0, None),
        (np.uint8, 255, 254, True, 9, 0, None),
        (np.uint16, 4095, 60000, False, 0, 255, "hot pixels"),
        (np.float32, 1, 1e6, False, 0, 255, "hot pixels"),
    ],
)
def test_odd_values_do_not_set_the_scale(root, dtype, top, odd, tagged, columns, level, warning):
    place = np.s_[:, -columns:] if columns else np.s_[7, 7]

    def make(seed):
        samples = ramp(seed, dtype, top)[1]
        samples[place] = odd
        return samples

    save_images(root, "{}.tif", make, extratags=no_data_tag(odd) if tagged else [])
    seen, want = read(root), ramp(0, dtype, top)[0]
    want[place] = level
    assert np.abs(seen.images["a1"].astype(int) - want).max() <= 1
    assert (warning in seen.warnings) if warning else ("a1.tif has" not in seen.warnings)


def test_bands_of_unlike_ranges_get_a_scale_each(root, run_tool):
    save_images(
        root, "{}.tif", lambda seed: ramp(seed, np.float32, 1)[1] * np.float32([1, 1, 900]) + np.float32([0, 0, 200])
    )
    assert np.abs(read(root).images["a1"].astype(int) - ramp(0, np.float32, 1)[0]).max() <= 1
    model = libunet.Model(train(run_tool, root), device="cpu")
    levels = model.probabilities(ramp(0, np.float32, 1)[0])
    np.testing.assert_allclose(model.probabilities(root / "images/a1.tif"), levels, atol=1e-4)


@pytest.mark.parametrize(
    ("dtype", "void", "tagged", "words"),
    [
        (np.uint8, 7, True, []),
        (np.int16, -9999, True, []),
        (np.float32, np.nan, False, []),
        (np.int8, -1, False, ["--ignore=-1"]),
    ],
)
def test_no_data_in_masks_is_ignored(root, dtype, void, tagged, words):
    save_pairs(root, mask=None)
    for stem in STEMS:
        mask = blocks(0).astype(dtype)
        mask[30:] = void
        save(root / f"masks/{stem}.tif", mask, extratags=no_data_tag(void) if tagged else [])
    if words:
        assert words[0] in refusal(root)
    seen = read(root, *words)
    assert len(seen.summary["classes"]) == 3
    np.testing.assert_array_equal(seen.targets["a1"], np.r_[blocks(0)[:30], np.full((10, 56), 255)])


def test_a_prediction_keeps_no_data_and_the_world_file(root, run_tool, tmp_path):
    save_images(root, "{}.tif", lambda seed: ramp(seed, np.float32, 1)[1])
    run, new, out = train(run_tool, root), tmp_path / "new", tmp_path / "out"
    scene = ramp(0, np.float32, 1)[1]
    scene[:5], scene[-5:] = np.nan, -9999
    save(new / "scene.tif", scene, extratags=geo_tags(32616, (5e5, 4e6), 2))
    save(new / "photo.jpg", photo(0))
    save(new / "photo.jgw", "0.5\r\n0\r\n0\r\n-0.5\r\n1000.25\r\n2000.25\r\n")
    save(new / "photo.prj", "PROJCS[]")
    save(new / "phone.heic", b"\0\0\0\x18ftypheic")
    assert "phone.heic" in run_tool("unet_predict", run, new, "--out", out, "--probabilities", status=2)

    empty = np.zeros(SIZE, bool)
    empty[:5] = empty[-5:] = True
    with tifffile.TiffFile(out / "scene.tif") as file:
        assert file.pages[0].nodata == 255
        masks = [file.asarray(), pixels_of(out / "scene.png"), libunet.Model(run).predict(scene)]
    for mask in masks:
        np.testing.assert_array_equal(mask == 255, empty)
    np.testing.assert_array_equal(np.isnan(np.load(out / "scene.probabilities.npy")[1]), empty)
    assert np.loadtxt(out / "photo.pgw").tolist() == [0.5, 0, 0, -0.5, 1000.25, 2000.25]
    assert (out / "photo.prj").read_text() == "PROJCS[]"


def test_warnings_about_alpha_and_exif(root):
    save_pairs(root)
    save(root / "images/a1.png", np.dstack([photo(0), np.full(SIZE, 255, np.uint8)]))
    assert "transparent" not in read(root).warnings
    save(root / "images/a1.png", np.dstack([photo(0), blocks(0)]))
    exif = Image.Exif()
    exif[0x0112] = 3
    save(root / "images/a2.png", photo(1), exif=exif)
    warnings = read(root).warnings
    assert "a1.png is partly transparent" in warnings and "a2.png is turned by its EXIF tag" in warnings
    exif[0x0112] = 6
    save(root / "images/a2.png", photo(1), exif=exif)
    assert "its EXIF tag turns it" in refusal(root)


def test_masks_that_are_not_classes(root):
    save_pairs(root, mask=None)
    for stem in STEMS:
        smooth = Image.fromarray(blocks(0) * 127).rotate(20, Image.Resampling.BILINEAR)
        save(root / f"masks/{stem}.png", np.asarray(smooth))
    assert "blended" in refusal(root)
    numbers = np.zeros(SIZE, np.uint16)
    numbers[::4, ::4] = np.arange(1, 141).reshape(10, 14)
    for stem in STEMS:
        save(root / f"masks/{stem}.png", numbers[:20, :28].repeat(2, 0).repeat(2, 1))
    assert "--instances" in read(root).warnings
