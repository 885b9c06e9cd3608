"""Times the prediction of volumes beside nnU-Net on the CPU, from file to file, each in a fresh process.

RESULTS is a results folder of nnU-Net, and SCANS a folder of CASE_0000.nii.gz files. It prints the seconds, the peak
resident memory, and the share of voxels on which the masks agree.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import nibabel
import numpy as np
from measure import BIN, run_measured

# With no worker processes, which is its fastest way on few cores, and lets one process show its memory.
NNUNET = """
import sys, torch
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
results, scans, out, mirror, threads = sys.argv[1:]
torch.set_num_threads(int(threads))
predictor = nnUNetPredictor(use_mirroring=mirror == "True", device=torch.device("cpu"), allow_tqdm=False)
predictor.initialize_from_trained_model_folder(results, None)
predictor.predict_from_files_sequential(scans, out)
"""


def timed(name: str, command: list[object]) -> float:
    began = time.monotonic()
    _, peak = run_measured(command)
    seconds = time.monotonic() - began
    print(f"{name:8} {seconds:7.1f} s {peak / 2**30:6.2f} GiB", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, metavar="RESULTS")
    parser.add_argument("scans", type=Path, metavar="SCANS")
    parser.add_argument("--tta", action="store_true", help="mirror, on both sides")
    parser.add_argument("--bin", type=Path, default=BIN)
    options = parser.parse_args()
    files = [options.results, options.scans]
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        flags = ["--out", ours, "--devices", "cpu", *["--tta"] * options.tta]
        own = timed("libunet", [options.bin / "unet_predict", *files, *flags])
        peer = timed(
            "nnU-Net", [sys.executable, "-c", NNUNET, *files, theirs, options.tta, len(os.sched_getaffinity(0))]
        )
        shares = [
            np.mean(np.asarray(nibabel.load(mask).dataobj) == np.asarray(nibabel.load(Path(theirs, mask.name)).dataobj))
            for mask in Path(ours).iterdir()
        ]
    print(f"{peer / own:.1f} times as fast; {np.mean(shares):.4%} of the voxels agree, and at least {min(shares):.4%}")


if __name__ == "__main__":
    main()
