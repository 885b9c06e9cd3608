"""Classes that overlap, from training to every kind of output."""

import json

import numpy as np
import onnxruntime
import pytest
from sets import QUICK, blocks, pixels_of, read, save, save_pairs

import libunet

NAMES = ["red", "../green"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory, run_tool):
    """Two discs in each image, which mostly overlap."""
    root = tmp_path_factory.mktemp("discs")
    y, x = np.mgrid[:48, :48] + 0.5
    for index in range(24):
        random = np.random.default_rng(index)
        centres = random.uniform(16, 32, (2, 2))
        discs = [np.hypot(x - cx, y - cy) < 12 for cx, cy in centres]
        save(
            root / f"data/{index}.png",
            (np.dstack([*discs, 0 * x]) * 150 + random.uniform(0, 90, (48, 48, 3))).astype("u1"),
        )
        shapes = [
            {"label": name, "shape_type": "circle", "points": [[cx, cy], [cx + 12, cy]]}
            for name, (cx, cy) in zip(NAMES, centres, strict=True)
        ]
        save(root / f"data/{index}.json", {"shapes": shapes})
        save(root / f"truth/{index}.npy", np.stack(discs[::-1]))
    run_tool("unet_train", root / "data", *QUICK, "--multilabel", "--epochs", 8, "--lr", 3e-3, "--out", root / "run")
    return root


def test_learns_and_scores_what_it_writes(trained, run_tool, tmp_path):
    run_tool("unet_predict", trained / "run", trained / "data", "--out", tmp_path, "--probabilities", "--overlay")
    truth = np.stack([np.load(trained / f"truth/{index}.npy") for index in range(24)])
    masks = np.array(
        [[pixels_of(tmp_path / name / f"{index}.png") for name in ("_.._green", "red")] for index in range(24)]
    )
    assert set(np.unique(masks)) == {0, 255}
    found = masks > 0
    assert found.all(1)[truth.all(1)].mean() > 0.9
    iou = (found & truth).sum((0, 2, 3)) / (found | truth).sum((0, 2, 3))
    assert iou.min() > 0.9

    scores = json.loads(
        run_tool("unet_eval", trained / "run", trained / "data", "--split", "all", "--json", "--devices", "cpu")
    )
    assert [one["name"] for one in scores["classes"]] == sorted(NAMES) and "confusion" not in scores
    np.testing.assert_allclose([one["iou"] for one in scores["classes"]], iou)
    assert scores["accuracy"] == pytest.approx((found == truth).mean())
    history = np.genfromtxt(trained / "run/history.csv", delimiter=",", names=True)
    valid = json.loads(run_tool("unet_eval", trained / "run", trained / "data", "--json", "--devices", "cpu"))
    assert history["jaccard"][-1] == pytest.approx(valid["jaccard"], abs=1e-3)

    model = libunet.Model(trained / "run", device="cpu")
    np.testing.assert_array_equal(model.predict(trained / "data/0.png"), found[0])
    np.testing.assert_allclose(
        model.probabilities(trained / "data/0.png"), np.load(tmp_path / "0.probabilities.npy"), atol=1e-5
    )


def test_onnx_gives_the_logits_of_the_sigmoids(trained, run_tool, tmp_path):
    run_tool("unet_export", trained / "run", "--onnx", tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert session.get_modelmeta().custom_metadata_map["task"] == "multilabel"
    model, image = libunet.Model(trained / "run", device="cpu"), pixels_of(trained / "data/0.png")
    normalised = ((image / 255 - model.mean) / model.deviation).transpose(2, 0, 1)[None].astype(np.float32)
    logits = session.run(None, {"images": normalised})[0][0].astype(float)
    np.testing.assert_allclose(1 / (1 + np.exp(-logits)), model.probabilities(image), atol=1e-4)


def test_plain_masks_lose_their_background(root):
    save_pairs(root)
    save(root / "codes.txt", "sky\nroad\ncar")
    seen = read(root, "--multilabel")
    assert seen.summary["classes"] == ["road", "car"]
    np.testing.assert_array_equal(seen.targets["car/a2"], 255 * (blocks(1) == 2))
