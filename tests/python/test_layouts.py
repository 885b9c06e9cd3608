"""Folders and names as people publish them, and the hints for the rest."""

import numpy as np
import pytest
from sets import STEMS, assert_blocks, blocks, hinted, photo, pixels_of, read, refusal, save, save_pairs


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("img_dir/{}.png", "ann_dir/{}.png"),
        ("imagesTr/{}_0000.png", "labelsTr/{}.png"),
        ("train_images/{}.png", "train_masks/{}.png"),
        ("train/{}.png", "train_labels/{}_L.png"),
        ("images/{}_training.tif", "1st_manual/{}_manual1.gif"),
        ("images/image_{}.png", "masks/mask_{}.png"),
        ("{}.jpg", "{}.png"),
        ("{}_sat.png", "{}_mask.png"),
        ("north/Imgs/{}.jpg", "north/Imgs/{}.png"),
        ("2020/site/image/{}.png", "2020/site/label/{}.png"),
    ],
)
def test_pairs_at_once(root, image, mask):
    save_pairs(root, image, mask)
    assert_blocks(read(root), [image.format(stem).rpartition("/")[2].rpartition(".")[0] for stem in STEMS])


def test_parts_below_named_folders_keep_the_test_part_out(root):
    for part, stems in (("train", ["t1", "t2"]), ("val", ["v1"]), ("test", ["x1"])):
        save_pairs(root, f"photos/{part}/{{}}.png", f"drawn/{part}/{{}}.png", stems)
    seen = read(root, *hinted(refusal(root)))
    assert (sorted(seen.images), seen.valid) == (["t1", "t2", "v1"], ["v1"])


def test_a_field_of_view_is_not_taken_for_the_labels(root):
    save_pairs(root, "training/images/{}_training.png", "training/1st_manual/{}_manual1.png")
    for stem in STEMS:
        save(root / f"training/mask/{stem}_training_mask.png", np.full((40, 56), 255, np.uint8))
    assert_blocks(read(root, *hinted(refusal(root))), [f"{stem}_training" for stem in STEMS])


def test_two_observers_in_one_folder(root):
    save_pairs(root, "{}.jpg", "{}_1stHO.png")
    for stem in STEMS:
        save(root / f"{stem}_2ndHO.png", blocks(9))
    assert_blocks(read(root, *hinted(refusal(root))))


def test_two_series_do_not_pair_by_their_numbers(root):
    save_pairs(root, "images/day_{}.png", "masks/night_{}.png")
    assert "it has no mask" in refusal(root)
    assert "day_*:night_*" in read(root, "--pair", "day_*:night_*").summary["labels"]
    assert "one star in each" in refusal(root, "--pair", "day:night")


def test_a_scale_does_not_make_good_images_of_pairs(root):
    for seed, stem in enumerate(STEMS):
        save(root / f"big/{stem}.png", photo(seed, (48, 48)))
        for scale in (2, 4):
            save(root / f"small/X{scale}/{stem}x{scale}.png", photo(seed, (48 // scale, 48 // scale)))
    seen = read(root, "--task", "restore", *hinted(refusal(root, "--task", "restore", "--scale", 4)))
    assert seen.summary["scale"] == 4
    np.testing.assert_array_equal(seen.targets["a1x4"], photo(0, (48, 48)))


def test_missing_masks(root):
    save_pairs(root)
    save_pairs(root, mask=None, stems=[f"good{n}" for n in range(12)])
    message = refusal(root)
    assert "12 files, such as" in message and "--missing-masks background" in message and message.count("\n") == 1
    assert_blocks(read(root, "--missing-masks", "skip"))
    seen = read(root, "--missing-masks", "background")
    assert len(seen.targets) == 16 and not seen.targets["good3"].any()
    np.testing.assert_array_equal(seen.targets["a2"], blocks(1))


def test_a_missing_mask_is_the_class_that_is_named_background(root):
    save_pairs(root)
    save_pairs(root, mask=None, stems=["good"])
    save(root / "codes.txt", "crack\nrust\nbackground\n")
    seen = read(root, "--missing-masks", "background")
    assert (seen.targets["good"] == 2).all() and "are mostly crack" in seen.warnings


@pytest.mark.parametrize("mask", ["masks/{name}/{stem}.png", "masks/{stem}_{name}.png"])
def test_a_mask_for_each_class(root, mask):
    save_pairs(root, mask=None)
    save(root / "codes.txt", "background\nlung\nleft_lung\n")
    large, small = np.zeros((2, 40, 56), np.uint8)
    large[5:30, 5:30], small[10:15, 10:35] = 1, 255
    for stem in STEMS[:3]:
        save(root / mask.format(name="left_lung", stem=stem), large)
    save(root / mask.format(name="lung", stem="a1"), small)
    seen = read(root)
    np.testing.assert_array_equal(seen.targets["a1"], np.where(small, 1, 2 * large))
    assert not seen.targets["a4"].any() and "--multilabel" in seen.summary["labels"]
    apart = read(root, "--multilabel").targets
    np.testing.assert_array_equal([apart["lung/a1"], apart["left_lung/a1"]], [small, 255 * large])

    save(root / mask.format(name="lung", stem="a1"), blocks(0))
    assert "black and white" in refusal(root)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labelmap.txt", "# label:color_rgb:parts:actions\nsky:::\nroad:::\ncar:::\n"),
        ("class_names.txt", "sky\nroad\ncar"),
        ("_classes.csv", "Pixel Value, Class\n0, sky\n1, road\n2, car"),
    ],
)
def test_exporters_lists_of_classes(root, name, text):
    save_pairs(root)
    save(root / name, text)
    assert read(root).summary["classes"] == ["sky", "road", "car"]


@pytest.mark.parametrize("shift", [0, 1])
def test_labels_that_are_off_by_one_get_no_hint_to_ignore(root, shift):
    save_pairs(root, mask=None)
    for stem in STEMS:
        save(root / f"masks/{stem}.png", blocks(0) + shift)
    save(root / "codes.txt", "\n".join(["sky", "road", "car"][1 - shift :]))
    message = refusal(root)
    assert "--ignore" not in message and ("`1 sky`" if shift else "add it first") in message


def test_warnings_about_classes(root):
    save_pairs(root)
    save(root / "codes.txt", "background\nLeftLung\nright_lung\n")
    assert "--augment rotate,zoom,warp,lighting" in read(root).warnings
    assert "flips" not in read(root, "--augment", "zoom").warnings
    save(root / "masks/a1.png", blocks(0, 2))
    save(root / "valid.txt", "a1")
    words = ["--metrics", "iou:right_lung", "--monitor", "iou:right_lung"]
    assert "has the class right_lung, so iou:right_lung cannot" in read(root, *words).warnings


def test_warnings_about_shrinking(root):
    specks, line = np.zeros((2, 160, 160), np.uint8)
    specks[:40, :40] = 1
    for y, x in np.random.default_rng(0).integers(6, 19, (30, 2)) * 8:
        specks[y : y + 2, x : x + 2] = 1
    line[np.arange(160) // 3 + 50, np.arange(160)] = 1
    for mask, harm in ((specks, "erases"), (line, "breaks")):
        for seed, stem in enumerate(STEMS):
            save(root / f"images/{stem}.png", photo(seed, (160, 160)))
            save(root / f"masks/{stem}.png", mask)
        assert f"shrinking to 40x40 {harm}" in read(root, "--size", 40).warnings
        assert "shrinking" not in read(root).warnings + read(root, "--size", 40, "--resize", "tile").warnings


def test_a_large_image_is_not_squished_without_a_word(root):
    save(root / "images/a.png", np.zeros((1500, 3000), np.uint8))
    save(root / "masks/a.png", np.zeros((1500, 3000), np.uint8))
    assert "squished from 1500x3000 to 362x724" in read(root).warnings


@pytest.mark.parametrize(
    "parts", [("train_set", "val_set", "test_set"), ("Training data", "val2017", "TestDataset")], ids=["sets", "mixed"]
)
def test_parts_with_longer_names(root, parts):
    for part, stems in zip(parts, (["a", "b"], ["c"], ["d"]), strict=True):
        save_pairs(root / part, stems=stems)
    seen = read(root)
    assert (sorted(seen.targets), seen.valid) == (["a", "b", "c"], ["c"])


def test_a_single_folder_of_masks_with_several_classes_is_no_class(root):
    save_pairs(root, mask="annotations/trimaps/{}.png")
    assert_blocks(read(root))


def test_masks_of_several_classes_are_never_merged_into_one(root):
    for index, stem in enumerate(STEMS):
        save(root / f"images/{stem}.png", photo(index))
        save(root / f"masks/batch{index % 2}/{stem}.png", blocks(index) * 120)
    assert "is not black and white" in refusal(root)


def test_old_copies_beside_the_masks_are_no_classes(root):
    for folder in ("masks", "masks/old", "masks/preview"):
        save_pairs(root, mask=folder + "/{}.png")
    assert_blocks(read(root))


def test_flat_masks_beside_parted_images(root):
    save_pairs(root, "images/train/{}.png")
    save_pairs(root, "images/test/{}.png", stems=["t"])
    assert_blocks(read(root))


def test_labelled_folders_that_are_left_out_are_named(root):
    save_pairs(root)
    save_pairs(root / "batch2")
    assert "batch2 has images and masks too" in read(root).warnings


def test_the_hint_pairs_defects_with_the_images_that_mirror_them(root):
    stems = ["000", "001", "002"]
    save_pairs(root, "train/good/{}.png", None, stems)
    for kind in ("broken", "dirty"):
        save_pairs(root, f"test/{kind}/{{}}.png", f"ground_truth/{kind}/{{}}_mask.png", stems)
    assert f"--images {root / 'test'} --targets {root / 'ground_truth'}" in refusal(root)


def test_numbered_drawings_are_no_masks_of_each_other(root):
    save_pairs(root / "set")
    for index in (1, 2):
        save(root / f"docs/fig_{index}.png", blocks(index))
    assert_blocks(read(root))


def test_a_second_mask_is_never_taken_for_an_image(root):
    save_pairs(root, "{}.png", "{}_mask.png")
    save(root / "a1_mask_1.png", blocks(0))
    assert "--missing-masks skip" in refusal(root, "--missing-masks", "background")
    assert_blocks(read(root, "--missing-masks", "skip"))


def test_pairs_in_one_folder_are_not_taken_for_good_images(root):
    for index, stem in enumerate(STEMS):
        save(root / f"{stem}_HR.png", photo(index))
        save(root / f"{stem}_LR.png", photo(index)[::2, ::2])
    message = refusal(root, "--task", "restore", "--scale", 2)
    assert "--pair '*_LR:*_HR'" in message
    seen = read(root, "--task", "restore", "--images", root, "--targets", root, "--pair", "*_LR:*_HR")
    assert (len(seen.targets), seen.summary["scale"]) == (4, 2)


@pytest.mark.parametrize("bands", [1, 3])
def test_a_dump_shows_each_mask_over_its_image(root, bands):
    save_pairs(root)
    for path in (root / "images").iterdir():
        save(path, pixels_of(path)[..., :bands].squeeze())
    image = np.atleast_3d(read(root, "--bands", bands).images["a1"])
    red_and_green = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0]])[blocks(0)]
    expected = np.where(blocks(0)[..., None] > 0, (image + red_and_green) // 2, image)
    np.testing.assert_array_equal(pixels_of(root.parent / "dump/overlays/a1.png"), expected)
