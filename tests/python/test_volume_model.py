import gzip
from pathlib import Path

import numpy as np
import pytest

import libunet

RECORDED = Path(__file__).parent.parent / "nn/volume/nnunet"


def voxels_in(path):
    content = gzip.decompress(path.read_bytes())
    dims, code = np.frombuffer(content, "<i2", 3, 42), np.frombuffer(content, "<i2", 1, 70)[0]
    return np.frombuffer(content, {2: "u1", 4: "<i2"}[code], offset=352).reshape(dims[::-1])


def model_of(name):
    return libunet.Model(RECORDED / name / "results", device="cpu", tta=True)


def test_arrays_and_files_give_nnunets_labels():
    files = sorted(RECORDED.glob("mri/scan/*"))
    model, want = model_of("mri"), voxels_in(RECORDED / "mri/mask.nii.gz")
    assert (model.task, model.classes) == ("volumes", ["background", "left", "right"])
    labels = model.predict_volume(files)
    assert labels.dtype == np.uint8 and (labels == want).mean() >= 0.999
    scan = np.asfortranarray([voxels_in(file) for file in files], np.float32)
    assert (model.predict_volume(scan, spacing=np.float32([1.3, 0.9, 1])) == labels).all()


def test_a_file_is_turned_as_the_models_were():
    labels = model_of("turned").predict_volume(RECORDED / "turned/scan/case_0000.nii.gz")
    assert (labels == voxels_in(RECORDED / "turned/mask.nii.gz")).mean() >= 0.999


def test_what_does_not_suit_the_model_is_named():
    model = model_of("mri")
    with pytest.raises(libunet.InputError, match="needs spacing"):
        model.predict_volume(np.ones((2, 8, 8, 8)))
    with pytest.raises(libunet.InputError, match="channels first"):
        model.predict_volume(np.ones((8, 8, 8, 2)), (1, 1, 1))
    with pytest.raises(libunet.InputError, match="own spacing"):
        model.predict_volume("scan.nii", (1, 1, 1))
    with pytest.raises(libunet.InputError, match="predict_volume"):
        model.predict(np.ones((8, 8), np.uint8))
