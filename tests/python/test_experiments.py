"""Groups, folds, runs as input, and their comparison."""

import json
import os
import shutil

import numpy as np
import onnxruntime
import pytest
from sets import QUICK, blocks, photo, read, refusal, rows_of, save, save_pairs, tensors_of

import libunet

STEMS = [f"p{patient}_{shot}" for patient, shots in enumerate([4, 1, 2, 3, 2]) for shot in range(shots)]
BY_PATIENT = ["--group", "p[0-9]+"]


def patients(names):
    return {os.path.basename(name).split("_")[0] for name in names}


def validated(run):
    return [name.removesuffix(".png") for name in (run / "valid.txt").read_text().splitlines()]


def logits(model, seed=0):
    return libunet.Model(model, device="cpu").logits(photo(seed).transpose(2, 0, 1)[None].astype(np.float32) / 255)


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    root = tmp_path_factory.mktemp("clinic") / "data"
    save_pairs(root, stems=STEMS)
    save(root / "codes.txt", "background\nliver\n<b>a, b")
    return root


@pytest.fixture(scope="module")
def folds(clinic, run_tool):
    out = clinic.parent / "folds"
    run_tool(
        "unet_train", clinic, *QUICK, "--devices", "cpu,cpu", "--folds", 3, *BY_PATIENT, "--epochs", 2, "--out", out
    )
    return out


@pytest.mark.parametrize("seed", range(4))
def test_no_group_is_on_both_sides(clinic, seed):
    valid = read(clinic, *BY_PATIENT, "--seed", seed, "--valid-pct", 0.3).valid
    assert 2 <= len(valid) <= 4 and not patients(valid) & patients(set(STEMS) - set(valid))


def test_groups_that_cannot_be_kept_are_refused(root):
    save_pairs(root, "train/images/{}.png", "train/masks/{}.png", STEMS[:3])
    save_pairs(root, "valid/images/{}.png", "valid/masks/{}.png", STEMS[3:7])
    assert "the group p0 on both sides" in refusal(root, *BY_PATIENT)
    assert "matches no image" in refusal(root, "--group", "patient")
    assert "not a regular expression" in refusal(root, "--group", "p(")
    assert "there are 3" in refusal(root, *BY_PATIENT, "--folds", 4)
    assert "--fold 2 needs" in refusal(root, "--folds", 2, "--fold", 2)
    parts = [read(root, *BY_PATIENT, "--folds", 2, "--fold", fold).valid for fold in range(2)]
    assert sorted(sum(parts, [])) == STEMS[:7] and patients(parts[0]) == {"p0"}


def test_every_image_validates_once(folds):
    parts = [validated(folds / f"fold_{fold}") for fold in range(3)]
    assert sorted(sum(parts, [])) == STEMS and sum(len(patients(part)) for part in parts) == 5
    assert sorted(row["image"] for row in rows_of(folds / "out_of_fold.csv")) == [f"{stem}.png" for stem in STEMS]
    dice = [run.history[-1]["dice"] for run in libunet.Run(folds).folds]
    table = {row["fold"]: float(row["dice"]) for row in rows_of(folds / "folds.csv")}
    assert (table["mean"], table["std"]) == pytest.approx((np.mean(dice), np.std(dice, ddof=1)))


def test_out_of_fold_scores_come_from_the_fold_that_left_the_image_out(folds):
    stem = validated(folds / "fold_1")[0]
    seed = STEMS.index(stem)
    probabilities = libunet.Model(folds / "fold_1", device="cpu").probabilities(photo(seed))
    (row,) = [row for row in rows_of(folds / "out_of_fold.csv") if row["image"] == f"{stem}.png"]
    want = -np.log(np.take_along_axis(probabilities, blocks(seed)[None], 0)).mean()
    assert float(row["loss"]) == pytest.approx(want, rel=1e-4)


def test_a_folder_of_folds_is_their_mean(folds, run_tool, tmp_path):
    mean = np.mean([logits(folds / f"fold_{fold}") for fold in range(3)], 0)
    np.testing.assert_allclose(logits(folds), mean, atol=1e-5)
    run_tool("unet_export", folds, "--onnx", tmp_path / "mean.onnx")
    images = photo(0).transpose(2, 0, 1)[None].astype(np.float32) / 255
    graph = onnxruntime.InferenceSession(tmp_path / "mean.onnx")
    np.testing.assert_allclose(graph.run(None, {"images": images})[0], mean, atol=1e-4)


def test_folds_resume_and_one_can_be_trained_alone(folds, run_tool, tmp_path):
    shutil.copytree(folds, tmp_path / "cut")
    shutil.rmtree(tmp_path / "cut/fold_2")
    assert "fold_2 has no model" in run_tool("unet_export", tmp_path / "cut", "--onnx", tmp_path / "x", status=2)
    run_tool("unet_train", "--resume", "--out", tmp_path / "cut")
    run_tool("unet_train", "--config", folds / "config.json", "--fold", 2, "--out", tmp_path / "alone")
    for run in (tmp_path / "cut/fold_2", tmp_path / "alone"):
        assert tensors_of(run / "model.safetensors") == tensors_of(folds / "fold_2/model.safetensors")


def test_a_config_gives_the_same_bits_from_anywhere(clinic, run_tool, tmp_path, monkeypatch):
    monkeypatch.chdir(clinic.parent)
    options = ["--preset", "fast", "--class-weights", "equal", "--ignore", "<b>a, b", "--seed", 5, "--epochs", 1]
    run_tool("unet_train", "data", *QUICK, *options, "--out", tmp_path / "a")
    monkeypatch.chdir(tmp_path)
    run_tool("unet_train", "--config", "a/config.json", "--out", "b")
    run_tool("unet_train", "--config", "a", "--lr", "1e-2", "--out", "<c>")
    weights = [tensors_of(tmp_path / run / "model.safetensors") for run in ("a", "b", "<c>")]
    assert weights[0] == weights[1] != weights[2]

    run_tool("unet_train", "--resume", "--out", "b", "--epochs", 2)
    run_tool("unet_compare", "a", "b/", "<c>")
    page = (tmp_path / "comparison.html").read_text()
    assert "&lt;c&gt;" in page and "<c>" not in page and "--epochs" in page and "--lr" in page and "--seed" not in page


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"options": {"lr": "fast"}}', "--lr fast: expected a rate"),
        ('{"options": {"speed": 1}}', "no option --speed"),
        ('{"format": 9, "options": {}}', "format 9"),
        ('{"options": []}', "not a run's config.json"),
        ("[" * 100_000, "not a run's config.json"),
    ],
    ids=range(5),
)
def test_a_bad_config_is_refused_by_name(run_tool, tmp_path, text, cause):
    save(tmp_path / "c.json", text)
    message = run_tool("unet_train", "--config", tmp_path / "c.json", status=2)
    assert "c.json" in message and cause in message


@pytest.fixture(scope="module")
def first(clinic, run_tool):
    options = ["--decoder", "smp", "--resize", "tile", "--size", 32, "--epochs", 1]
    run_tool("unet_train", clinic, *QUICK, *options, "--out", clinic.parent / "first")
    return clinic.parent / "first"


def tune(run_tool, root, init, out, *more):
    words = ["--init", init, "--devices", "cpu", "--batch-size", 2, "--schedule", "constant", "--epochs", 0]
    return run_tool("unet_train", root, *words, *more, "--out", out)


def test_init_matches_classes_by_name(first, root, run_tool, tmp_path):
    save_pairs(root, stems=STEMS)
    save(root / "codes.txt", "background\nspleen\nliver")
    tune(run_tool, root, first, tmp_path / "run")
    model = libunet.Model(tmp_path / "run", device="cpu")
    assert (model.classes, model.size) == (["background", "liver", "<b>a, b", "spleen"], (32, 32))
    np.testing.assert_allclose(logits(tmp_path / "run")[:, :3], logits(first), atol=1e-6)
    assert json.loads((tmp_path / "run/config.json").read_text())["run"]["resize"] == "tile"
    targets = read(root, "--init", first, "--resize", "squish", "--size", "40x56").targets
    np.testing.assert_array_equal(targets["p0_0"], np.array([0, 3, 1])[blocks(0)])

    message = tune(run_tool, root, first / "model.safetensors", tmp_path / "file")
    assert "--size 32x32 --resize tile, but" in message and "afresh: spleen" in message
    np.testing.assert_allclose(logits(tmp_path / "file")[:, [0, 2]], logits(first)[:, :2], atol=1e-6)


def test_what_trained_a_model_never_validates_its_successors(first, root, run_tool, tmp_path):
    added = [f"new{index}" for index in range(10)]
    save_pairs(root, stems=STEMS + added)
    tune(run_tool, root, first, tmp_path / "second", "--seed", 1, "--epochs", 1)
    second = set(validated(tmp_path / "second"))
    assert second - set(added) == set(validated(first)) and len(second & set(added)) == 2

    save_pairs(tmp_path / "renamed", stems=[f"x{stem}" for stem in STEMS + added])
    shutil.copytree(tmp_path / "second", tmp_path / "gone")
    tune(run_tool, tmp_path / "renamed", tmp_path / "gone", tmp_path / "third", "--valid-pct", 0.5)
    third = validated(tmp_path / "third")
    assert third and {name[1:] for name in third} <= second
    shutil.rmtree(tmp_path / "gone")
    run_tool("unet_train", "--resume", "--out", tmp_path / "third", "--epochs", 1)
    assert validated(tmp_path / "third") == third
