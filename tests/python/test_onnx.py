import json
import os
import runpy
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

import libunet

VARIANTS = [
    "segment",
    "segment --blur",
    "segment --norm weight --bands 1",
    "segment --norm spectral --self-attention",
    "segment --norm batch --self-attention --blur",
    "segment --arch resnet18",
    "segment --arch xresnet18",
    "segment --decoder smp",
    "segment --decoder smp --arch convnext_atto",
    "segment --decoder smp --arch efficientnet_b0 --bands 1",
    "segment --arch convnext_atto",
    "restore --decoder smp --scale 2 --size 128",
    "restore --degrade noise",
    "restore --scale 2 --size 128",
    "restore --scale 3 --size 192 --norm weight --blur",
    "classify",
    "classify --arch efficientnet_b0",
    "classify --arch resnet50",
    "classify --arch xresnet50",
]
if os.environ.get("UNET_ALL_VARIANTS"):  # gigabytes each
    VARIANTS += [f"segment --arch {arch}" for arch in ("resnet34", "xresnet34", "resnet50", "xresnet50")]


def error_of(got, want):
    assert got.shape == want.shape
    return np.abs(got - want).max() / np.abs(want).max()


@pytest.mark.parametrize("variant", VARIANTS)
def test_onnx_runtime_gives_the_logits_of_unet_predict(variant, noisy_model, data, run_tool, tmp_path):
    model, image = noisy_model(*variant.split()), data["segment"] / "images/0000.png"
    run_tool("unet_export", model, "--onnx", tmp_path / "model.onnx")
    run_tool("unet_predict", model, image, "--logits", "--devices", "cpu", "--out", tmp_path)
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)

    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    about = session.get_modelmeta().custom_metadata_map
    mean, deviation = json.loads(about["mean"]), json.loads(about["deviation"])
    levels = np.asarray(Image.open(image))[..., : len(mean)] / 255
    images = ((levels - mean) / deviation).transpose(2, 0, 1)[None].astype(np.float32)
    want = np.load(tmp_path / "0000.npy")
    error = error_of(session.run(None, {"images": images})[0].reshape(want.shape), want)
    print(f"{variant}: {error:.1e}")
    assert error < 1e-4

    odd = np.random.default_rng(0).uniform(-1, 1, (2, len(mean), 71, 33)).astype(np.float32)
    assert error_of(session.run(None, {"images": odd})[0], libunet.Model(model, device="cpu").logits(odd)) < 1e-4


def test_a_programs_own_network_is_traced(data, tmp_path):
    def run(*words):
        subprocess.run([Path(os.environ["UNET_EXAMPLES"], "network_traits"), *words], cwd=tmp_path, check=True)

    image = data["segment"] / "images/0000.png"
    run(data["segment"], "--batch-size", "4", "--epochs", "3", "--devices", "cpu", "--out", "run")
    run("predict", "run", image, "--logits", "--devices", "cpu", "--out", ".")
    run("export", "run", "--onnx", "model.onnx")
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)

    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    levels = (np.asarray(Image.open(image)) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    images = levels.transpose(2, 0, 1)[None].astype(np.float32)
    assert error_of(session.run(None, {"images": images})[0][0], np.load(tmp_path / "0000.npy")) < 1e-4
    assert session.run(None, {"images": images[..., :31, :17]})[0].shape[2:] == (31, 17)


def test_the_metadata_and_a_fixed_size(noisy_model, data, run_tool, tmp_path):
    run_tool("unet_export", noisy_model("segment", "--resize", "pad"), "--onnx", tmp_path / "a.onnx", "--size", "30x50")
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    about = session.get_modelmeta().custom_metadata_map
    assert json.loads(about["classes"]) == (data["segment"] / "codes.txt").read_text().split()
    assert (about["task"], about["resize"], json.loads(about["size"])) == ("segment", "pad", [44, 56])
    assert json.loads(about["mean"]) == pytest.approx([0.485, 0.456, 0.406])
    assert session.get_inputs()[0].shape == ["batch", 3, 30, 50]


@pytest.mark.parametrize(
    "variant",
    ["segment --norm batch --self-attention", "segment --arch xresnet18 --norm spectral", "classify --arch resnet34"],
)
def test_weights_alone_are_recognised_and_made_into_the_same_model(variant, noisy_model, run_tool, tmp_path):
    path = noisy_model(*variant.split())
    model = libunet.Model(path, device="cpu")
    (tmp_path / "codes.txt").write_text("\n".join(model.classes))
    words = ["unet_export", path, "--model", tmp_path / "made", "--codes", tmp_path / "codes.txt"]
    assert "needs --size" in run_tool(*words, status=2)
    run_tool(*words, "--size", "44x56")

    made, images = libunet.Model(tmp_path / "made", device="cpu"), np.ones((1, 3, 40, 40), np.float32)
    assert (made.task, made.classes, made.size) == (model.task, model.classes, (44, 56))
    assert np.array_equal(made.logits(images), model.logits(images))

    (tmp_path / "codes.txt").write_text("one\ntwo\n")
    assert f"names 2 classes, but the weights have {len(model.classes)}" in run_tool(*words, "--size", 44, status=2)


@pytest.mark.parametrize("resize", ["squish", "pad", "crop", "tile"])
def test_the_example_prepares_an_image_as_the_tools_do(noisy_model, run_tool, tmp_path, resize):
    path = noisy_model("segment", "--size", "32x40" if resize != "tile" else "80x150", "--resize", resize)
    run_tool("unet_export", path, "--onnx", tmp_path / "model.onnx")
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (20, 31, 3), np.uint8)).resize((141, 75))
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/onnx_predict.py"))
    logits = example["logits_of"](onnxruntime.InferenceSession(tmp_path / "model.onnx"), image)
    probabilities = np.exp(logits) / np.exp(logits).sum(0)
    np.testing.assert_allclose(probabilities, libunet.Model(path, device="cpu").probabilities(image), atol=0.02)
