"""Hold training and prediction to what fastai and PyTorch made of the same data and weights: see pytorch/record.py."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pytorch import cases

STORED = Path(__file__).parent / "pytorch"


def floats_in(path, mode="r"):
    content = np.memmap(path, mode=mode)
    start = 8 + int(content[:8].view(np.int64)[0])
    return {
        name: content[start:][slice(*entry["data_offsets"])].view(np.float32).reshape(entry["shape"])
        for name, entry in json.loads(bytes(content[8:start])).items()
        if entry.get("dtype") == "F32"
    }


def options_of(case, root):
    data = [root] if case.task == "classify" else []
    for part, prefix in (("train", "--"), ("valid", "--valid-")) * (case.task != "classify"):
        targets = "layers" if case.task == "multilabel" else "targets"
        data += [prefix + "images", root / part / "images", prefix + "targets", root / part / targets]
    return [
        *(*data, *["--codes", root / "codes.txt"] * (case.task == "segment")),
        *("--task", case.task, "--arch", case.arch, "--norm", case.norm, "--pretrained", "none"),
        *("--decoder", case.decoder),
        *["--blur"] * case.blur + ["--self-attention"] * case.attention,
        *("--size", "{}x{}".format(*case.size), "--batch-size", cases.BATCH, "--no-augment", "--no-shuffle"),
        *("--loss", case.loss, "--clip-grad", case.clip, "--schedule", case.schedule),
        *("--lr", cases.RATE, "--wd", cases.DECAY),
    ]


ON_RANKS = [("multilabel", "--sync-bn"), ("multilabel-dice", "--sync-bn"), ("multilabel-dice", "--parallel=spatial")]


@pytest.mark.parametrize(("name", "ranks"), [(name, None) for name in cases.CASES] + ON_RANKS)
def test_trains_and_predicts_as_pytorch_did(name, ranks, run_tool, tmp_path):
    case, want = cases.CASES[name], np.load(STORED / f"{name}.npz")
    cases.write_data(case, tmp_path / "data")
    options = options_of(case, tmp_path / "data") + (["--devices=cpu,cpu", ranks] if ranks else ["--devices=cpu"])
    first = tmp_path / "first/model.safetensors"
    run_tool("unet_train", *options, "--epochs", 0, "--out", first.parent)
    for key, values in floats_in(first, "r+").items():
        values[...] = cases.first_values(key, values.shape)

    image = tmp_path / "data/valid/images/0.png"
    run_tool("unet_predict", first, image, "--logits", "--devices", "cpu", "--out", tmp_path)
    error = cases.thinned(np.load(tmp_path / "0.npy")) - want["logits"]
    assert np.abs(error).max() < 1e-4 * np.abs(want["logits"]).max()

    run_tool("unet_train", *options, "--epochs", 2, "--init", first, "--out", tmp_path / "run")
    history = np.loadtxt(tmp_path / "run/history.csv", delimiter=",", skiprows=1, usecols=(1, 2))
    state = floats_in(tmp_path / "run/model.safetensors")
    errors, lengths = (np.linalg.norm(rows, axis=1) for rows in (cases.moves(state) - want["moves"], want["moves"]))
    # A tensor that barely moved is not judged by its last bits.
    shares = errors / (lengths + [1e-6 * np.linalg.norm(state[key]) for key in sorted(state)])
    assert np.abs(history / want["history"] - 1).max() < 5e-5
    # Rounding flips a few ReLUs, which shows in single tensors.
    assert np.median(shares) < (5e-3 if case.arch == "tiny" else 2e-2)
    assert shares.max() < 0.15, sorted(state)[shares.argmax()]
    for folder in ("first", "run"):
        shutil.rmtree(tmp_path / folder)  # A ResNet-18's are a gigabyte.
