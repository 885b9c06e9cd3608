"""Runs the tutorials' code blocks as the pages have them, in an empty folder.

Scripts on the PATH stand in for the commands that download. They serve generated data in the real layout, and a script
named unet_train adds a short schedule to each command. To use the real data and schedules, set UNET_TUTORIAL_DATA to a
folder that holds the pages' downloads: labelme2coco/ and Task04_Hippocampus.tar.
"""

import gzip
import json
import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from sets import pixels_of, rows_of, save

from libunet._tools import tool

DOCS = Path(__file__).parents[2] / "docs"
REAL = os.environ.get("UNET_TUTORIAL_DATA")


def write_nuts(downloads):
    """18 photographs with a disc of each class, as LabelMe saves them."""
    folder = downloads / "labelme2coco/images"
    random = np.random.default_rng(0)
    turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    for index in range(18):
        image = Image.fromarray(random.integers(180, 220, (96, 128, 3), np.uint8))
        shapes = []
        kinds = [("date", "darkred"), ("fig", "darkgreen"), ("hazelnut", "blue")]
        for x, (label, colour) in zip(random.permutation([22, 64, 106]), kinds, strict=True):
            points = np.stack([x + 18 * np.cos(turn), random.uniform(20, 76) + 18 * np.sin(turn)], axis=1)
            ImageDraw.Draw(image).polygon(points.ravel().tolist(), colour)
            shapes.append({"label": label, "points": points.tolist(), "shape_type": "polygon"})
        about = {"imagePath": f"{index}.jpg", "imageHeight": image.height, "imageWidth": image.width}
        save(folder / f"{index}.jpg", np.asarray(image))
        save(folder / f"{index}.json", {"version": "3.16.2", "shapes": shapes, **about})


def nifti_of(voxels):
    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, 3, *reversed(voxels.shape), 1, 1, 1, 1)
    struct.pack_into("<2h", header, 70, 2, 8)  # uint8
    struct.pack_into("<9f", header, 76, *[1] * 8, len(header))  # the spacing, and where the voxels start
    header[344:348] = b"n+1\0"
    return gzip.compress(bytes(header) + voxels.astype(np.uint8).tobytes())


def write_hippocampus(downloads):
    """The Decathlon's archive, with the ._ files that macOS left in it."""
    folder = downloads / "Task04_Hippocampus"
    random = np.random.default_rng(0)
    names = [f"hippocampus_{number:03}.nii.gz" for number in range(15, 20)]
    for name in names:
        mask = np.zeros((8, 16, 8), np.uint8)
        middle = random.integers(6, 11)
        mask[2:6, 2:middle, 2:6], mask[2:6, middle:14, 2:6] = 1, 2
        for part, voxels in {"imagesTr": 90 * mask + random.integers(10, 40, mask.shape), "labelsTr": mask}.items():
            save(folder / part / name, nifti_of(voxels))
            save(folder / part / f"._{name}", b"\0\5\26\7")
    about = {"modality": {"0": "MRI"}, "labels": {"0": "background", "1": "Anterior", "2": "Posterior"}}
    cases = [{"image": f"./imagesTr/{name}", "label": f"./labelsTr/{name}"} for name in names]
    save(folder / "dataset.json", {**about, "numTraining": len(cases), "training": cases})
    shutil.make_archive(folder, "tar", downloads, folder.name)


def environment(root, write_data, short_schedule):
    """Write the stand-ins, and return the variables that lead to them."""
    downloads = Path(REAL).resolve() if REAL else root / "downloads"
    if not REAL:
        write_data(downloads)
    source = shlex.quote(str(downloads))
    scripts = {
        "git": f'cp -r {source}/"${{2##*/}}" .',
        "curl": f'cp {source}/"${{2##*/}}" .',
        "pip": "",  # The tests' own Python has those packages.
        "python3": f'exec {shlex.quote(sys.executable)} "$@"',
        "unet_train": f'exec {shlex.quote(str(tool("unet_train")))} "$@" {"" if REAL else short_schedule}',
    }
    for name, line in scripts.items():
        save(root / "bin" / name, f"#!/bin/sh\n{line}\n")
        (root / "bin" / name).chmod(0o755)

    # The C library, where it was built.
    build = Path(os.environ["UNET_BUILD"])
    flags = f"Cflags: -I{build}/tools/c/include\nLibs: -L${{libdir}} -lunet\n"
    save(root / "unet.pc", f"libdir={build}/lib\nName: unet\nDescription: unet\nVersion: 0\n{flags}")
    path = os.pathsep.join([str(root / "bin"), str(tool("")), os.environ["PATH"]])
    return {"PATH": path, "PKG_CONFIG_PATH": str(root)}


def first_words(text):
    """Of each line, with numbers made alike."""
    return {re.sub(r"\d+", "0", word) for word in re.findall(r"^ *(\w+)", text, re.MULTILINE)}


def follow(page, folder, env):
    """Run the page's blocks in order, and return what each printed."""
    text = (DOCS / page).read_text()
    folder.mkdir()
    printed = []
    for before, language, code in re.findall(r"([^\n]*)\n\n```(\w+)\n(.*?)```(?=\n)", text + "\n", re.DOTALL):
        if language == "text":
            assert first_words(code) <= first_words(printed[-1]), f"{page} quotes\n{code}but got\n{printed[-1]}"
        elif language == "c":
            save(folder / re.search(r"`(\w+\.c)`", before)[1], code)
        elif language != "console":  # Those need more than the tests have: nnU-Net, or an installation.
            command = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}[language]
            done = subprocess.run([*command, code], cwd=folder, env=os.environ | env, capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr
            print(code, done.stdout, done.stderr, sep="\n")
            printed.append(done.stdout)

    for name in re.findall(r"`((?:runs|seen|masks|found)/[^`]+)`", text):
        assert (folder / name).exists(), f"{page} names {name}"
    return printed


def test_nuts(tmp_path):
    work = tmp_path / "work"
    short = "--arch tiny --pretrained none --size 48x64 --epochs 20 --lr 1e-2 --devices cpu --threads 1"
    *_, from_python, _, from_onnx, from_c = follow("tutorial.md", work, environment(tmp_path, write_nuts, short))

    assert float(rows_of(work / "runs/nuts/history.csv")[-1]["foreground_dice"]) > 0.8
    assert set(np.unique(pixels_of(work / "masks/3.png"))) == {0, 1, 2, 3}
    assert float(re.search(r"([\d.]+)%", from_onnx)[1]) > 99.5

    found = [row for row in rows_of(work / "found/objects.csv") if row["image"] == "3.jpg"]
    truth = json.loads((work / "labelme2coco/images/3.json").read_text())["shapes"]
    assert sum(row["class"] == "date" for row in found) == sum(shape["label"] == "date" for shape in truth)
    assert from_python == from_c == "".join(f"{row['class']} {row['area']}\n" for row in found)


def test_hippocampus(tmp_path):
    work = tmp_path / "work"
    short = "--epochs 2 --steps-per-epoch 15 --devices cpu --threads 1"
    follow("tutorial-volumes.md", work, environment(tmp_path, write_hippocampus, short))

    assert np.mean([float(row["dice"]) for row in rows_of(work / "cases.csv")]) > 0.7
    assert (work / "for-nnunet/fold_0/checkpoint_final.pth").exists()
