"""Compares the prediction of volumes with nnU-Net's, and lets nnU-Net open what unet_export writes.

Each case is a narrow network with random weights in a results folder, a scan, and nnU-Net's mask for it. With --record
they are kept, as tests/nn/volume/nnunet/ is, so that the tests can compare without PyTorch.
"""

import argparse
import contextlib
import io
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import nibabel
import numpy as np
import torch
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.inference.sliding_window_prediction import compute_gaussian
from nnunetv2.utilities.get_network_from_plans import get_network_from_plans

LABELS = {"labels": {"background": 0, "left": 1, "right": 2}}
REGIONS = {"labels": {"background": 0, "organ": [1, 2, 4], "core": [2, 4], "rim": 4}, "regions_class_order": [1, 2, 4]}
MANY = {"labels": {"background": 0} | {f"part {number}": number for number in range(1, 11)} | {"ignore": 11}}
TURNED = np.array([[0, 0, -1.4, 9], [0.9, 0, 0, -4], [0, -1.1, 0, 2], [0, 0, 0, 1]])

# Sizes and spacings are z, y, x.
CASES = {
    "mri": dict(size=(21, 17, 13), own=(1.3, 0.9, 1), schemes=["ZScore", "RescaleTo01"], masked=True, folds=2),
    "ct": dict(size=(5, 24, 20), own=(5.3, 0.7, 0.7), spacing=(4, 1, 1), schemes=["CT"], residual=True, labels=MANY),
    "sagittal": dict(size=(14, 15, 6), own=(1.1, 1.1, 4.7), spacing=(4, 1, 1), order=(2, 0, 1), labels=REGIONS),
    "slices": dict(size=(4, 22, 7), own=(6, 0.8, 0.8), spacing=(1, 1)),
    "turned": dict(size=(9, 13, 12), affine=TURNED, reader="NibabelIOWithReorient", mirror=(1,)),
}


def architecture(spacing, residual):
    axes = len(spacing)
    thin = [1 if step > 2 else 3 for step in spacing]
    return {
        "network_class_name": "dynamic_network_architectures.architectures.unet."
        + ("ResidualEncoderUNet" if residual else "PlainConvUNet"),
        "arch_kwargs": {
            "n_stages": 2,
            "features_per_stage": [4, 6],
            "conv_op": f"torch.nn.modules.conv.Conv{axes}d",
            "kernel_sizes": [thin, [3] * axes],
            "strides": [[1] * axes, [(side + 1) // 2 for side in thin]],
            "n_blocks_per_stage" if residual else "n_conv_per_stage": [1, 2],
            "n_conv_per_stage_decoder": [1],
            "conv_bias": True,
            "norm_op": f"torch.nn.modules.instancenorm.InstanceNorm{axes}d",
            "norm_op_kwargs": {"eps": 1e-05, "affine": True},
            "dropout_op": None,
            "dropout_op_kwargs": None,
            "nonlin": "torch.nn.LeakyReLU",
            "nonlin_kwargs": {"inplace": True},
        },
        "_kw_requires_import": ["conv_op", "norm_op", "dropout_op", "nonlin"],
    }


def write_results(folder, case):
    spacing, schemes, order = (
        case.get("spacing", (1, 1, 1)),
        case.get("schemes", ["ZScore"]),
        case.get("order", (0, 1, 2)),
    )
    network = architecture(spacing, case.get("residual"))
    configuration = {
        "preprocessor_name": "DefaultPreprocessor",
        "patch_size": [4 if spacing[axis] > 2 else (8, 12, 10)[axis] for axis in range(-len(spacing), 0)],
        "spacing": spacing,
        "normalization_schemes": [scheme + "Normalization" for scheme in schemes],
        "use_mask_for_norm": [case.get("masked", False)] * len(schemes),
        "architecture": network,
    }
    for what, degree in (("data", 3), ("seg", 1), ("probabilities", 1)):
        configuration[f"resampling_fn_{what}"] = "resample_data_or_seg_to_shape"
        configuration[f"resampling_fn_{what}_kwargs"] = dict(
            is_seg=what == "seg", order=degree, order_z=0, force_separate_z=None
        )
    stats = {"mean": 880.0, "std": 170.0, "percentile_00_5": 610.0, "percentile_99_5": 1220.0}
    plans = {
        "image_reader_writer": case.get("reader", "SimpleITKIO"),
        "transpose_forward": order,
        "transpose_backward": np.argsort(order).tolist(),
        "configurations": {"parent": configuration, "own": {"inherits_from": "parent", "batch_size": 3}},
        "label_manager": "LabelManager",
        "foreground_intensity_properties_per_channel": {channel: stats for channel in range(len(schemes))},
    }
    labels = case.get("labels", LABELS)
    dataset = {"channel_names": dict(enumerate(schemes)), "file_ending": ".nii.gz"} | labels
    folder.mkdir(parents=True)
    (folder / "plans.json").write_text(json.dumps(plans) + "\n")
    (folder / "dataset.json").write_text(json.dumps(dataset) + "\n")

    outputs = len(labels["labels"]) - (labels is not LABELS)
    for fold in range(case.get("folds", 1)):
        model = get_network_from_plans(*network.values(), len(schemes), outputs, deep_supervision=True)
        with torch.no_grad():
            for parameter in model.parameters():
                parameter += 0.2 * torch.randn_like(parameter) * (parameter.ndim == 1)
            head = model.decoder.seg_layers[0]
            head.bias[:] = -0.4 * head.weight.flatten(1).sum(1)  # So that no class wins everywhere.
        checkpoint = {
            "network_weights": model.state_dict(),
            "_best_ema": np.float64(0.5),
            "init_args": {"configuration": "own", "device": torch.device("cpu")},
            "trainer_name": "nnUNetTrainer",
            "inference_allowed_mirroring_axes": case.get("mirror", tuple(range(len(spacing)))),
        }
        (folder / f"fold_{fold}").mkdir()
        torch.save(checkpoint, folder / f"fold_{fold}/checkpoint_final.pth")


def write_scan(folder, case):
    """With `masked`, it has zeros around it, in a corner, and in a hole."""
    size = case["size"]
    affine = case["affine"] if "affine" in case else np.diag([*case["own"][::-1], 1])
    folder.mkdir()
    for channel in range(len(case.get("schemes", "1"))):
        field = torch.nn.functional.interpolate(torch.randn(1, 1, 4, 4, 4), size, mode="trilinear")[0, 0]
        image = (900 + 250 * field + 20 * torch.randn(size)).short().numpy()
        if case.get("masked"):
            image[:2] = image[:, -1] = image[:, :, :3] = image[:9, :7] = image[12:16, 9:12, 6:10] = 0
        nibabel.save(nibabel.Nifti1Image(image.T, affine), folder / f"case_{channel:04}.nii.gz")


def predict(results, scan, out):
    out.mkdir()
    # Its sums and weights in fp16 would change near ties, of which random networks have many.
    with (
        contextlib.redirect_stdout(io.StringIO()),
        mock.patch.object(torch, "half", torch.float32),
        mock.patch.object(compute_gaussian.__wrapped__, "__defaults__", (1 / 8, 1, torch.float32, "cpu")),
    ):
        predictor = nnUNetPredictor(device=torch.device("cpu"), allow_tqdm=False)
        predictor.initialize_from_trained_model_folder(str(results), None)
        predictor.predict_from_files_sequential(str(scan), str(out))
    return out / "case.nii.gz"


def agreement(one, other):
    return (np.asarray(nibabel.load(one).dataobj) == np.asarray(nibabel.load(other).dataobj)).mean()


def compare(name, folder, work, options):
    torch.manual_seed(1)
    results, scan, mask = folder / "results", folder / "scan", folder / "mask.nii.gz"
    write_results(results, CASES[name])
    write_scan(scan, CASES[name])
    shutil.copy(predict(results, scan, work / "theirs"), mask)
    for words in (
        [
            "unet_predict",
            results,
            scan,
            "--out",
            work / "ours",
            "--tta",
            "--precision",
            "fp32",
            "--devices",
            options.devices,
        ],
        ["unet_export", results, "--nnunet", work / "exported"],
    ):
        subprocess.run([options.bin / words[0], *words[1:]], check=True, stdout=subprocess.DEVNULL)
    ours = agreement(mask, work / "ours/case.nii.gz")
    back = agreement(mask, predict(work / "exported", scan, work / "back"))
    counts = np.unique(nibabel.load(mask).dataobj, return_counts=True)[1]
    passed = ours >= 0.999 and back == 1 and counts.max() < 0.9 * counts.sum()
    print(f"{'ok  ' if passed else 'FAIL'} {name}: {ours:.2%} agree; exported, {back:.2%}; labels of {counts} voxels")
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True)
    parser.add_argument("--devices", default="cpu")
    parser.add_argument("--record", type=Path, metavar="NEW_FOLDER")
    options = parser.parse_args()
    passed = []
    for name in CASES:
        with tempfile.TemporaryDirectory() as work:
            passed.append(compare(name, (options.record or Path(work)) / name, Path(work), options))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
