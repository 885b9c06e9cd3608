import sys
import threading

import numpy as np
import pytest
from PIL import Image

import libunet


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize(
    "variant",
    [
        "segment --size 36",
        "segment --size 32 --resize tile",
        "segment --size 36 --resize pad",
        "restore --scale 2 --size 64",
    ],
)
def test_paths_arrays_and_tensors_give_what_unet_predict_writes(variant, noisy_model, data, run_tool, tmp_path):
    path, image = noisy_model(*variant.split()), data["segment"] / "images/0001.png"
    run_tool("unet_predict", path, image, "--devices", "cpu", "--out", tmp_path)
    want = np.asarray(Image.open(tmp_path / "0001.png"))
    assert want.min() < want.max()

    model, rgb = libunet.Model(path.parent, device="cpu"), np.array(Image.open(image))
    bgr, planes = rgb[..., ::-1].copy(), rgb.transpose(2, 0, 1).copy()
    for given in (
        image,
        str(image),
        rgb,
        bgr[..., ::-1],
        OnlyDLPack(planes.transpose(1, 2, 0)),
        Image.open(image).convert("RGBA"),
    ):
        got = model.predict(given)
        assert got.dtype == np.uint8 and np.array_equal(got, want)


@pytest.mark.parametrize(
    "variant", ["segment --size 24x30", "segment --size 28 --resize pad", "classify --size 33 --resize crop"]
)
def test_a_far_larger_image_gets_the_very_probabilities_of_unet_predict(variant, noisy_model, run_tool, tmp_path):
    path, image = noisy_model(*variant.split()), np.random.default_rng(0).integers(0, 256, (131, 290, 3), np.uint8)
    Image.fromarray(image).save(tmp_path / "large.png")
    words = [path, tmp_path / "large.png", "--probabilities", "--devices", "cpu", "--out", tmp_path / "out"]
    run_tool("unet_predict", *words)
    got = libunet.Model(path, device="cpu").probabilities(image)
    if variant.startswith("segment"):
        assert np.array_equal(got, np.load(tmp_path / "out/large.probabilities.npy"))
    else:
        row = (tmp_path / "out/predictions.csv").read_text().splitlines()[1]
        assert [f"{value:.6f}" for value in got] == row.split(",")[3:]


def test_a_restored_image_of_twelve_bits_is_that_of_unet_predict(data, noisy_model, run_tool, tmp_path, monkeypatch):
    (tmp_path / "scans").mkdir()
    scans = np.random.default_rng(0).integers(0, 4096, (5, 90, 70), np.uint16)
    for index, scan in enumerate(scans):
        Image.fromarray(scan).save(tmp_path / f"scans/{index}.png")
    monkeypatch.setitem(data, "restore", tmp_path / "scans")
    path = noisy_model("restore", "--scale", 2, "--size", 64, "--bands", 1)
    run_tool("unet_predict", path, tmp_path / "scans/0.png", "--devices", "cpu", "--out", tmp_path)
    want = np.asarray(Image.open(tmp_path / "0.png"))
    assert 2048 < want.max() < 4096
    assert np.array_equal(libunet.Model(path, device="cpu").predict(scans[0]), want)


def test_probabilities_classes_and_wide_levels(noisy_model, data, run_tool, tmp_path):
    path, image = noisy_model("classify"), data["segment"] / "images/0001.png"
    run_tool("unet_predict", path, image, "--logits", "--devices", "cpu", "--out", tmp_path)
    logits = np.load(tmp_path / "0001.npy").ravel()
    model = libunet.Model(path, device="cpu")
    assert (model.task, model.classes) == ("classify", ["a", "b", "c"])
    assert model.classes[model.predict(image)] == "abc"[logits.argmax()]
    for given in (image, np.asarray(Image.open(image)).astype(np.uint16) * 257):
        assert model.probabilities(given) == pytest.approx(np.exp(logits) / np.exp(logits).sum(), abs=1e-4)


def test_bad_input_says_why(noisy_model, tmp_path):
    path = noisy_model()
    model = libunet.Model(path, device="cpu")
    for given, cause in [
        (tmp_path / "none.png", "none.png"),
        (np.zeros((3, 20, 20), np.uint8), "bands last"),
        (np.zeros((20, 20, 2), np.uint8), "H x W x 3"),
        (np.zeros((1, 20, 20, 3), np.uint8), "4 axes"),
        (np.zeros((0, 20, 3), np.uint8), "empty"),
        (np.zeros((20, 20, 3)), "uint8"),
        (np.zeros((20, 20, 3), np.float32), "floating-point"),
    ]:
        with pytest.raises(libunet.InputError, match=cause):
            model.predict(given)
    with pytest.raises(TypeError, match="list"):
        model.predict([path])
    for options, cause in [
        ({"device": 99}, "GPU 99"),
        ({"precision": "fp8"}, "fp8"),
        ({"device": "0,1"}, "one device"),
    ]:
        with pytest.raises(ValueError, match=cause):
            libunet.Model(path, **options)


def test_other_threads_run_while_it_predicts(noisy_model):
    model, image = libunet.Model(noisy_model("segment", "--size", 512), device="cpu"), np.zeros((9, 9, 3), np.uint8)
    done = []
    worker = threading.Thread(target=lambda: done.append(model.predict(image)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now this thread goes on only if the worker lets go of the GIL.
    try:
        worker.start()
        assert not done
    finally:
        sys.setswitchinterval(interval)
    worker.join()
    assert done[0].shape == (9, 9)
