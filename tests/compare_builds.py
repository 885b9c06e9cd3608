"""Check that two builds train to the same bits, as they must across a change that only moves code.

    $(cmake/python.sh) tests/compare_builds.py OLD_BUILD NEW_BUILD [--work DIR]

Each case trains with both, on the CPU and on the simulator, and compares the model, the checkpoint's tensors, the
history and the predictions. What the old build made is kept in --work, and not made again.
"""

import argparse
import csv
import hashlib
import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

SEGMENT = "segment --size 66x40"
RESTORE = "segment/images --task restore --scale 2 --size 64x40"
CLASSIFY = "classify --task classify --size 40 --resize crop"
SAVINGS = ["--stream-tail 12", "--recompute all", "--micro-batches 2"]
# Each runs on one rank and on two.
CASES = [
    *(f"{task} {saving}" for task in (SEGMENT, RESTORE, CLASSIFY) for saving in ["", *SAVINGS]),
    f"{SEGMENT} --parallel spatial --stream-tail 12 --recompute all --blur",
    f"{SEGMENT} --sync-bn --norm batch --self-attention --loss ce+dice --class-weights auto --clip-grad 0.1",
    f"{SEGMENT} --resize tile --norm spectral --loss focal --schedule fine-tune --epochs 1 --precision fp16",
    f"{SEGMENT} --size 20x30 --resize pad --bands 1 --no-augment --no-shuffle --precision fp32",
    f"{CLASSIFY} --arch xresnet18 --size 35 --epochs 1",
    f"{RESTORE} --degrade blur,noise,jpeg --parallel spatial --loss mse --norm weight",
    "segment/images --task restore --scale 2 --size 16 --loss feature --feature-weights vgg --recompute all --epochs 1",
    "--images segment/images --targets segment/masks --task restore --size 32",
]
COMMON = "--arch tiny --pretrained none --batch-size 4 --epochs 2 --steps-per-epoch 3 --threads 1"


def write_vgg(path):
    """VGG-16 with batch norm under torchvision's keys, drawn at random."""
    random, tensors, before = np.random.default_rng(0), {}, 3
    positions = [0, 3, 7, 10, 14, 17, 20, 24, 27, 30, 34, 37, 40]
    for at, width in zip(positions, [64] * 2 + [128] * 2 + [256] * 3 + [512] * 6, strict=True):
        tensors[f"features.{at}.weight"] = random.normal(0, (9 * before) ** -0.5, (width, before, 3, 3))
        tensors[f"features.{at}.bias"] = np.zeros(width)
        for part, value in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            tensors[f"features.{at + 1}.{part}"] = np.full(width, value)
        before = width
    header, end = {}, 0
    for name, values in tensors.items():
        header[name] = {"dtype": "F32", "shape": values.shape, "data_offsets": [end, end := end + 4 * values.size]}
    text = json.dumps(header).encode()
    path.write_bytes(
        struct.pack("<Q", len(text)) + text + b"".join(v.astype("<f4").tobytes() for v in tensors.values())
    )


def write_data(tools, work):
    subprocess.run([tools / "unet_shapes", work / "segment", "--count", "15", "--size", "80x72"], check=True)
    for index, image in enumerate(sorted((work / "segment/images").iterdir())):
        (work / "classify" / "abc"[index % 3]).mkdir(parents=True, exist_ok=True)
        shutil.copy(image, work / "classify" / "abc"[index % 3])
    write_vgg(work / "vgg")


def digest(data):
    return hashlib.sha256(data).hexdigest()


def tensors_of(path):
    content = path.read_bytes()
    start = 8 + struct.unpack("<Q", content[:8])[0]
    header = json.loads(content[8:start])
    spans = {name: entry["data_offsets"] for name, entry in header.items() if name not in ("__metadata__", "checksum")}
    return digest(b"".join(name.encode() + content[start + a : start + b] for name, (a, b) in sorted(spans.items())))


def outcome(tools, work, case, devices):
    with tempfile.TemporaryDirectory() as folder:
        run, out = Path(folder, "run"), Path(folder, "out")
        predict = [tools / "unet_predict", run, "segment/images/0000.png", "--out", out, "--logits"]
        for command in (
            [tools / "unet_train", *COMMON.split(), *case.split(), "--out", run, "--devices", devices],
            [*predict, "--threads", "1", "--devices", devices.split(",")[0]],
        ):
            done = subprocess.run(command, cwd=work, capture_output=True, text=True)
            if done.returncode != 0:
                sys.exit(f"{case} on {devices}: {done.stderr}")
        with open(run / "history.csv", newline="") as file:
            history = [row[:-2] for row in csv.reader(file)]  # Without the times.
        return {
            "model": digest((run / "model.safetensors").read_bytes()),
            "checkpoint": tensors_of(run / "checkpoint.safetensors"),
            "history": history,
            "logits": digest((out / "0000.npy").read_bytes()),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("old", type=lambda text: Path(text).absolute(), help="a build folder, after `make all sim`")
    parser.add_argument("new", type=lambda text: Path(text).absolute())
    parser.add_argument("--work", type=lambda text: Path(text).absolute(), default="build/compare")
    parser.add_argument("--devices", nargs="*", default=["cpu", "cpu,cpu", "0", "0,1"])
    options = parser.parse_args()
    os.environ["XDG_CACHE_HOME"] = str(options.work / "cache")
    if not (options.work / "vgg").exists():
        write_data(options.old / "bin", options.work)

    def compare(job):
        case, devices = job
        tools = "bin" if "cpu" in devices else "sim/bin"
        record = options.work / f"{digest(f'{options.old} {case} {devices}'.encode())}.json"
        if not record.exists():
            record.write_text(json.dumps(outcome(options.old / tools, options.work, case, devices)))
        want = json.loads(record.read_text())
        got = want if options.new == options.old else outcome(options.new / tools, options.work, case, devices)
        differing = [part for part in want if got[part] != want[part]]
        print(f"{'FAIL' if differing else 'ok  '} {devices:<8}{case}", *differing, flush=True)
        return not differing

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(compare, [(case, devices) for devices in options.devices for case in CASES]))
    print(f"{sum(results)} equal, {results.count(False)} different")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
