"""unet_eval on volumes, against Dice worked out here from the masks that unet_predict writes."""

import csv
import gzip
import json
import shutil
import subprocess

import numpy as np
import pytest

from libunet._tools import tool

LABELS = {"background": 0, "=organ": 1, "core": 2, "ignore": 3}
CASES = [f"case_{index}" for index in range(4)]
FOLDS = [["case_0", "case_3"], ["case_1", "case_2"]]
SHAPE = (8, 12, 16)


def spacing_of(case):
    return (2, 1.5, 1.5 + CASES.index(case) / 10)


def write_nrrd(path, voxels, spacing):
    sizes, spacings = (" ".join(map(str, reversed(values))) for values in (voxels.shape, spacing))
    header = f"NRRD0004\ntype: uchar\ndimension: 3\nsizes: {sizes}\nspacings: {spacings}\nencoding: gzip\n\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header.encode() + gzip.compress(voxels.astype(np.uint8).tobytes()))


def read_nrrd(path):
    return np.frombuffer(gzip.decompress(path.read_bytes().split(b"\n\n", 1)[1]), np.uint8)


def scores(*words):
    done = subprocess.run([tool("unet_eval"), *map(str, words), "--json", "--devices", "cpu"], capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def names(result):
    return [case["name"] for case in result["cases"]]


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    root = tmp_path_factory.mktemp("scans")
    random = np.random.default_rng(0)
    for case in CASES:
        mask = random.integers(0, 4, [side // 4 for side in SHAPE]).repeat(4, 0).repeat(4, 1).repeat(4, 2)
        write_nrrd(root / f"labelsTr/{case}.nrrd", mask, spacing_of(case))
        write_nrrd(root / f"imagesTr/{case}_0000.nrrd", 60 * mask + random.integers(1, 60, SHAPE), spacing_of(case))
    (root / "dataset.json").write_text(json.dumps({"channel_names": {"0": "MRI"}, "labels": LABELS}))
    (root / "splits_final.json").write_text(json.dumps([{"train": FOLDS[1 - i], "val": FOLDS[i]} for i in (0, 1)]))
    return root


@pytest.fixture(scope="module")
def folds(scans, run_tool, tmp_path_factory):
    out = tmp_path_factory.mktemp("folds") / "run"
    run_tool("unet_train", scans, "--folds", 2, "--epochs", 1, "--steps-per-epoch", 4, "--devices", "cpu", "--out", out)
    return out


def test_scores_what_unet_predict_writes(scans, folds, run_tool, tmp_path):
    model = folds / "fold_0"
    run_tool("unet_predict", model, scans / "imagesTr", "--tta", "--devices", "cpu", "--out", tmp_path / "masks")
    folders = ["--images", scans / "imagesTr", "--targets", scans / "labelsTr"]
    got = scores(model, *folders, "--tta", "--per-image", tmp_path / "cases.csv", "--csv", tmp_path / "classes.csv")

    assert names(got) == CASES
    dice = np.zeros((len(CASES), 2))
    for index, case in enumerate(CASES):
        truth, predicted = read_nrrd(scans / f"labelsTr/{case}.nrrd"), read_nrrd(tmp_path / f"masks/{case}.nrrd")
        for label, entry in enumerate(got["cases"][index]["classes"], 1):
            a, b = truth == label, (predicted == label) & (truth != LABELS["ignore"])
            dice[index, label - 1] = 2 * (a & b).sum() / (a.sum() + b.sum())
            millilitres = np.prod(spacing_of(case)) / 1000
            assert [entry[key] for key in ("dice", "iou", "true_ml", "predicted_ml")] == pytest.approx(
                [dice[index, label - 1], (a & b).sum() / (a | b).sum(), a.sum() * millilitres, b.sum() * millilitres]
            )
    assert 0 < dice.mean() < 1
    assert got["dice"] == pytest.approx(dice.mean())

    rows = list(csv.DictReader((tmp_path / "cases.csv").read_text().splitlines()))
    assert [row["image"] for row in rows] == [CASES[index] for index in dice.mean(1).argsort()]
    rows = list(csv.DictReader((tmp_path / "classes.csv").read_text().splitlines()))
    assert [row["class"] for row in rows] == ["'=organ", "core"]
    assert [float(row["dice"]) for row in rows] == pytest.approx(dice.mean(0))


def test_scores_each_fold_on_its_own_cases(scans, folds):
    each = [scores(folds / f"fold_{fold}", scans) for fold in (0, 1)]
    assert [names(one) for one in each] == FOLDS
    assert names(scores(folds / "fold_0", scans, "--split", "train")) == FOLDS[1]
    assert scores(folds, scans)["cases"] == sorted(each[0]["cases"] + each[1]["cases"], key=lambda case: case["name"])


def test_finds_the_validation_cases_of_nnunets_folds(scans, folds, run_tool, tmp_path):
    results = tmp_path / "Dataset001/results"
    run_tool("unet_export", folds, "--nnunet", results)
    assert scores(results.parent, scans) == scores(folds, scans)
    write_nrrd(results / "fold_1/validation/case_3.nrrd", np.zeros(SHAPE), (1, 1, 1))
    assert names(scores(results / "fold_1/checkpoint_final.pth", scans)) == ["case_3"]


def test_reports_bad_cases_and_scores_the_rest(scans, folds, run_tool, root):
    shutil.copytree(scans, root)
    write_nrrd(root / "labelsTr/case_0.nrrd", np.zeros(SHAPE), (9, 9, 9))
    write_nrrd(root / "labelsTr/case_1.nrrd", np.full(SHAPE, 7), spacing_of("case_1"))
    command = ["unet_eval", folds, root, "--devices", "cpu"]
    text = run_tool(*command, status=2)
    for part in ("case_0.nrrd: it is not on the grid", "case_1.nrrd: it holds 7", "leave out 2", "predicted ml"):
        assert part in text
    assert "dice, jaccard" in run_tool(*command, "--metrics", "accuracy", status=2)
    assert "overwrite" in run_tool(*command, "--csv", root / "labelsTr/case_2.nrrd", status=2)
    swapped = LABELS | {"=organ": 2, "core": 1}
    (root / "dataset.json").write_text(json.dumps({"channel_names": {"0": "MRI"}, "labels": swapped}))
    assert "renumber the masks" in run_tool(*command, status=2)
