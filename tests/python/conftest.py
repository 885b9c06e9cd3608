import json
import os
import subprocess

import numpy as np
import pytest

from libunet._tools import tool


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def root(tmp_path):
    """For a data set that the test writes."""
    return tmp_path / "data"


@pytest.fixture(scope="session")
def run_tool():
    def run(name, *words, status=0):
        done = subprocess.run([tool(name), *map(str, words)], capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture(scope="session")
def data(tmp_path_factory, run_tool):
    """By task, a folder of twelve images."""
    root = tmp_path_factory.mktemp("data")
    run_tool("unet_shapes", root / "segment", "--count", 12, "--size", "44x56")
    for index, image in enumerate(sorted((root / "segment/images").iterdir())):
        (root / "classify" / "abc"[index % 3]).mkdir(parents=True, exist_ok=True)
        os.link(image, root / "classify" / "abc"[index % 3] / image.name)
    return {"segment": root / "segment", "restore": root / "segment/images", "classify": root / "classify"}


@pytest.fixture
def noisy_model(data, run_tool, tmp_path):
    """Makes an untrained model, with noise in its vectors and in whatever starts as zero."""

    def make(task="segment", *options):
        common = ["--arch", "tiny", "--pretrained", "none", "--epochs", 0, "--batch-size", 4, "--devices", "cpu"]
        run_tool("unet_train", data[task], "--task", task, *common, *options, "--out", tmp_path / "run")
        (tmp_path / "run/checkpoint.safetensors").unlink()
        path = tmp_path / "run/model.safetensors"
        content = np.memmap(path)
        start = 8 + int(content[:8].view(np.int64)[0])
        random = np.random.default_rng(0)
        for name, entry in json.loads(bytes(content[8:start])).items():
            if entry.get("dtype") == "F32":
                values = content[start:][slice(*entry["data_offsets"])].view(np.float32)
                if (len(entry["shape"]) == 1 and not name.endswith(("weight_u", "weight_v"))) or not values.any():
                    values += random.normal(0, 0.05, values.shape)
        content.flush()
        return path

    return make
