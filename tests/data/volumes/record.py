"""Writes recorded/: small volumes as other programs save them, and what nnU-Net makes of them and of fingerprints.

It needs nnunetv2, which brings SimpleITK, nibabel, tifffile and scikit-learn. The tests need only its results.
"""

from __future__ import annotations

import contextlib
import gzip
import io
import json
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import nibabel
import numpy as np
import SimpleITK
import tifffile
import torch
from nnunetv2.experiment_planning.experiment_planners import default_experiment_planner as planning
from nnunetv2.imageio.simpleitk_reader_writer import SimpleITKIO
from nnunetv2.imageio.tif_reader_writer import Tiff3DIO
from nnunetv2.utilities.crossval_split import generate_crossval_split
from scipy.spatial.transform import Rotation

VOXELS = np.arange(24).reshape(2, 3, 4) * 5 - 20  # z, y, x
TURN = Rotation.from_euler("xyz", [20, -35, 50], degrees=True).as_matrix()


def affine_of(axes: Any, origin: tuple[float, ...] = (10, -20, 30)) -> Any:
    return nibabel.affines.from_matvec(np.array(axes) * [0.5, 0.75, 2.5], origin)


def write_niftis(folder: Path) -> None:
    def image(voxels: Any, dtype: str, axes: Any = TURN, kind: Any = nibabel.Nifti1Image) -> Any:
        made = kind(voxels.T.astype(dtype), affine_of(axes), kind.header_class(endianness=dtype[0]), dtype=dtype)
        made.set_qform(made.affine, 1)
        made.set_sform(made.affine, 1)
        return made

    for dtype in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"):
        image(VOXELS + 20 * (dtype[0] == "u"), f"<{dtype}").to_filename(folder / f"{dtype}.nii.gz")
    image(VOXELS, ">i2").to_filename(folder / "big.nii")
    image(np.stack([VOXELS, VOXELS * 2]), "<i2").to_filename(folder / "channels.nii.gz")
    image(VOXELS[0], "<i2", np.eye(3)).to_filename(folder / "slice.nii.gz")
    image(np.where(VOXELS == 5, np.nan, VOXELS), "<f4").to_filename(folder / "nan.nii.gz")
    image(VOXELS, "<i2", np.diag([-1, 1, 1])).to_filename(folder / "mirrored.nii.gz")
    image(VOXELS, "<i2", np.diag([-1, -1, 1])).to_filename(folder / "half_turn.nii.gz")
    image(VOXELS, ">f4", kind=nibabel.Nifti2Image).to_filename(folder / "second_big.nii.gz")
    image(VOXELS, "<i2", kind=nibabel.Nifti2Image).to_filename(folder / "second.nii")

    scaled = image(VOXELS, "<i2")
    scaled.header.set_slope_inter(0.25, -1024)
    scaled.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"the voxels start later"))
    scaled.to_filename(folder / "scaled.nii.gz")
    microns = image(VOXELS, "<i2")
    microns.header.set_xyzt_units("micron")
    microns.to_filename(folder / "microns.nii.gz")
    for qform, sform in ((1, 0), (0, 2), (1, 1), (1, 2), (2, 4)):
        forms = image(VOXELS, "<i2")
        forms.set_qform(affine_of(np.diag([1, -1, 1]), (1, 2, 3)), qform)
        forms.set_sform(affine_of(TURN), sform)
        forms.to_filename(folder / f"qform{qform}_sform{sform}.nii.gz")


def write_nrrds(folder: Path) -> None:
    image = SimpleITK.GetImageFromArray(VOXELS.astype(np.int16))
    image.SetSpacing((0.5, 0.75, 2.5))
    image.SetOrigin((10, -20, 30))
    image.SetDirection(TURN.ravel().tolist())
    SimpleITK.WriteImage(image, folder / "raw.nrrd")
    SimpleITK.WriteImage(SimpleITK.Cast(image, SimpleITK.sitkFloat32), folder / "gzip.nrrd", True)
    SimpleITK.WriteImage(image, folder / "detached.nhdr")
    SimpleITK.WriteImage(image[:, :, 0], folder / "slice.nrrd")
    start = "NRRD0004\n# a comment\ntype: short\ndimension: 3\nsizes: 4 3 2\nendian: big\nnote:=a: b\n"
    voxels = VOXELS.astype(">i2").tobytes()
    space = "space: right-anterior-superior\nspace directions: (0,1,0) (-2,0,0) (0,0,3)\nspace origin: (1,2,3)\n"
    (folder / "ras.nrrd").write_bytes(f"{start}{space}encoding: gzip\n\n".encode() + gzip.compress(voxels, mtime=0))
    windows = f"{start}spacings: 1 2 3\nencoding: raw\n\n".replace("\n", "\r\n")
    (folder / "spacings.nrrd").write_bytes(windows.encode() + voxels)


def write_tiffs(folder: Path) -> None:
    tifffile.imwrite(folder / "stack_0000.tif", (VOXELS + 20).astype(np.uint16), photometric="minisblack")
    (folder / "stack.json").write_text('{"spacing": [2.5, 0.75, 0.5]}\n')
    tifffile.imwrite(folder / "signed_0000.tif", VOXELS.astype(">i2"), photometric="minisblack", compression="zlib")
    tifffile.imwrite(folder / "imagej_0000.tif", VOXELS.astype(np.float32), imagej=True, metadata={"axes": "ZYX"})


def reading_of(path: Path) -> dict[str, Any]:
    if path.name.startswith("second"):  # ITK does not read NIfTI-2. These have the grid of the others.
        return reading_of(path.with_name("i2.nii.gz")) | {"values": nibabel.load(path).get_fdata().T.ravel().tolist()}
    voxels, about = (Tiff3DIO if path.suffix == ".tif" else SimpleITKIO)().read_images([str(path)])
    reading = {"shape": voxels.shape, "spacing": list(about["spacing"]), "values": voxels.ravel().tolist()}
    if len(origin := about.get("sitk_stuff", {}).get("origin", ())) >= 3 and path.name != "spacings.nrrd":
        axes = np.reshape(about["sitk_stuff"]["direction"], (len(origin), -1))[:3, :3].T[::-1]
        reading |= {"origin": origin[:3], "axes": axes.round(6).tolist()}
    return reading


def plans_for(sizes: Any, spacings: Any, labels: int) -> dict[str, Any]:
    about = {"channel_names": {"0": "MRI"}, "labels": dict.fromkeys(range(labels)), "numTraining": len(sizes)}
    about |= {"spacings": spacings, "shapes_after_crop": sizes, "median_relative_size_after_cropping": 1}
    about |= {"foreground_intensity_properties_per_channel": {}}
    stubs = {name: mock.Mock() for name in ("get_filenames_of_train_images_and_targets", "shutil")}
    stubs |= {"join": mock.Mock(return_value=""), "_maybe_copy_splits_file": mock.Mock(), "isfile": mock.Mock()}
    with mock.patch.multiple(planning, load_json=lambda _: about, **stubs), torch.device("meta"):
        planner = planning.ExperimentPlanner("Dataset001_Recorded")
        planner.save_plans = mock.Mock()
        planner.determine_reader_writer = lambda: SimpleITKIO
        plans = planner.plan_experiment()
    record = {"sizes": sizes, "spacings": spacings, "labels": labels, "transpose_forward": plans["transpose_forward"]}
    for name in ("2d", "3d_fullres"):
        if plan := plans["configurations"].get(name):
            plan |= plan["architecture"]["arch_kwargs"]
            keys = "spacing", "patch_size", "batch_size", "batch_dice", "features_per_stage", "strides", "kernel_sizes"
            record[name] = {key: np.array(plan[key]).tolist() for key in keys}
    return record


def planned_sets(draws: int) -> list[dict[str, Any]]:
    """Sets like well-known ones, each with some spread between its cases, and then random ones."""
    rng = np.random.default_rng(0)
    kinds: list[tuple[Any, Any, float, int]] = [
        ((36, 50, 35), (1, 1, 1), 0, 3),  # hippocampus
        ((140, 171, 137), (1, 1, 1), 0, 4),  # brain
        ((432, 512, 512), (1, 0.77, 0.77), 0.2, 3),  # liver
        ((9, 256, 216), (10, 1.56, 1.56), 0.3, 4),  # heart
        ((20, 320, 320), (3.6, 0.625, 0.625), 0.1, 3),  # prostate
        ((240, 230, 18), (0.9, 0.9, 5), 0.15, 2),  # sagittal
        ((230, 230, 230), (1.5, 1.5, 1.5), 0.3, 118),  # whole body
        ((1, 900, 1300), (999, 1, 1), 0.1, 2),  # slices
    ]
    for _ in range(draws):
        size, spacing = np.exp(rng.uniform(2.5, 6.3, 3)), np.exp(rng.uniform(-1, 1.5, 3))
        kinds.append((tuple(size), tuple(spacing), 0.25, int(rng.integers(2, 30))))
    sets = []
    for size, spacing, spread, labels in kinds:
        factors = rng.uniform(1 - spread, 1 + spread, (2, rng.integers(3, 7), 3))
        sets.append(
            plans_for(np.rint(size * factors[0]).astype(int).tolist(), (spacing * factors[1]).round(3).tolist(), labels)
        )
    return sets


def folds_of(count: int, folds: int) -> list[int]:
    splits = generate_crossval_split(list(range(count)), seed=12345, n_splits=folds)
    return [next(fold for fold, split in enumerate(splits) if case in split["val"]) for case in range(count)]


def write_lines(path: Path, records: list[Any]) -> None:
    path.write_text("[\n" + ",\n".join(json.dumps(record, separators=(",", ":")) for record in records) + "\n]\n")


def main(folder: Path, draws: int) -> None:
    files = folder / "files"
    files.mkdir(parents=True, exist_ok=True)
    for write in (write_niftis, write_nrrds, write_tiffs):
        write(files)
    paths = [path for path in sorted(files.iterdir()) if path.suffix not in (".json", ".raw")]
    write_lines(folder / "files.json", [{"name": path.name} | reading_of(path) for path in paths])
    write_lines(folder / "folds.json", [folds_of(count, folds) for count, folds in ((5, 5), (8, 3), (33, 5), (260, 5))])
    with contextlib.redirect_stdout(io.StringIO()):
        write_lines(folder / "plans.json", planned_sets(draws))


if __name__ == "__main__":
    main(Path(__file__).parent / "recorded", int(sys.argv[1]) if len(sys.argv) > 1 else 24)
