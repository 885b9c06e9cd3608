"""Weights go to smp's folders and come back."""

import json
import shutil

import numpy as np
import pytest

import libunet

IMAGES = np.random.default_rng(0).uniform(-1, 1, (1, 3, 40, 36)).astype(np.float32)


@pytest.fixture
def model(noisy_model):
    return noisy_model("segment", "--decoder", "smp", "--arch", "convnext_atto")


@pytest.fixture
def folder(model, run_tool, tmp_path):
    run_tool("unet_export", model, "--smp", tmp_path / "smp")
    return tmp_path / "smp"


@pytest.fixture
def bring_in(folder, run_tool, tmp_path):
    def run(classes, status=0):
        (tmp_path / "codes.txt").write_text("\n".join(classes))
        options = ["--model", tmp_path / "made", "--codes", tmp_path / "codes.txt", "--size", 64]
        return run_tool("unet_export", folder, *options, status=status)

    return run


def logits_of(path):
    return libunet.Model(path, device="cpu").logits(IMAGES)


def test_a_model_comes_back_from_its_folder(model, folder, bring_in, tmp_path):
    config = json.loads((folder / "config.json").read_text())
    assert (config["encoder_name"], config["classes"]) == ("tu-convnext_atto", 4)
    bring_in("abcd")
    assert np.array_equal(logits_of(tmp_path / "made"), logits_of(model))


def test_one_output_becomes_the_second_of_two(model, folder, bring_in, tmp_path):
    content = (folder / "model.safetensors").read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header, data = {}, b""
    for name, entry in json.loads(content[8:start]).items():
        if name == "__metadata__":
            continue
        values = content[start + entry["data_offsets"][0] : start + entry["data_offsets"][1]]
        if name.startswith("segmentation_head."):
            entry["shape"][0], values = 1, values[: len(values) // 4]
        header[name] = entry | {"data_offsets": [len(data), len(data) + len(values)]}
        data += values
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)

    assert "two classes" in bring_in("a", status=2)
    bring_in("ab")
    got, want = logits_of(tmp_path / "made"), logits_of(model)[:, 0]
    assert not got[:, 0].any()
    assert np.abs(got[:, 1] - want).max() < 1e-5 * np.abs(want).max()


def test_a_resnet_from_timm_comes_in_too(noisy_model, run_tool, tmp_path):
    model, folder = noisy_model("segment", "--decoder", "smp", "--arch", "resnet18"), tmp_path / "smp"
    run_tool("unet_export", model, "--smp", folder)
    content = (folder / "model.safetensors").read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    text = content[8:start].replace(b'"encoder.', b'"encoder.model.')
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + content[start:])
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"encoder_name": "tu-resnet18.tv_in1k"}))
    (tmp_path / "codes.txt").write_text("a\nb\nc\nd")
    run_tool("unet_export", folder, "--model", tmp_path / "made", "--codes", tmp_path / "codes.txt", "--size", 64)
    assert np.array_equal(logits_of(tmp_path / "made"), logits_of(model))


def test_what_only_the_config_shows_is_refused(folder, bring_in):
    config = json.loads((folder / "config.json").read_text())
    for key, value in {"decoder_interpolation": "bilinear", "encoder_name": "tu-other", "_model_class": "FPN"}.items():
        (folder / "config.json").write_text(json.dumps(config | {key: value}))
        assert f"its {key} is {value}" in bring_in("abcd", status=2)


def test_a_run_is_not_written_over(model, folder, run_tool, tmp_path):
    assert "overwrite" in run_tool("unet_export", model, "--smp", model.parent, status=2)
    elsewhere = shutil.copy(model, tmp_path / "copy")
    assert "another model" in run_tool("unet_export", elsewhere, "--smp", model.parent, status=2)
