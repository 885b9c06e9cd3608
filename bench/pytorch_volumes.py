"""Time training steps of nnU-Net's network on cubes, with libunet and with PyTorch at its best.

libunet's time includes reading, uploading and augmenting its patches. PyTorch's batch and targets are already on the
device, and it runs with fused SGD, on a GPU also with autocast and cuDNN's autotuning. Both have deep supervision, Dice
with cross-entropy, and clipping. It needs only PyTorch.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import struct
import tempfile
import time
from pathlib import Path

import torch
import torch.nn.functional as F
from measure import BIN, run_measured, steady_rate
from torch import Tensor, nn

CLASSES = 3
MODES = ["channels_last", "contiguous", "compiled"]


def stage(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    layers: list[nn.Module] = []
    for channels, step in (inputs, stride), (outputs, 1):
        layers += [nn.Conv3d(channels, outputs, 3, step, 1), nn.InstanceNorm3d(outputs, affine=True)]
        layers.append(nn.LeakyReLU(inplace=True))
    return nn.Sequential(*layers)


class PlainConvUNet(nn.Module):
    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        steps = list(zip(widths, widths[1:], strict=False))
        self.encoder = nn.ModuleList([stage(1, widths[0]), *(stage(fine, coarse, 2) for fine, coarse in steps)])
        self.ups = nn.ModuleList(nn.ConvTranspose3d(coarse, fine, 2, 2) for fine, coarse in steps)
        self.decoder = nn.ModuleList(stage(2 * fine, fine) for fine, _ in steps)
        self.heads = nn.ModuleList(nn.Conv3d(fine, CLASSES, 1) for fine, _ in steps[:-1])

    def forward(self, x: Tensor) -> list[Tensor]:
        """Return the logits of the heads that the loss weighs, the finest first."""
        skips = []
        for block in self.encoder:
            x = block(x)
            skips.append(x)
        logits = []
        for level in reversed(range(len(self.decoder))):
            x = self.decoder[level](torch.cat([self.ups[level](x), skips[level]], 1))
            if level < len(self.heads):
                logits.append(self.heads[level](x))
        return logits[::-1]


def dice_and_cross_entropy(logits: Tensor, labels: Tensor, one_hot: Tensor) -> Tensor:
    shares, axes = logits.softmax(1)[:, 1:], (2, 3, 4)
    dice = (2 * (shares * one_hot).sum(axes) + 1e-5) / (shares.sum(axes) + one_hot.sum(axes) + 1e-5)
    return F.cross_entropy(logits, labels) - dice.mean()


def time_pytorch(widths: list[int], device: str, batch: int, side: int, steps: int, mode: str) -> float:
    torch.backends.cudnn.benchmark = True
    layout = torch.contiguous_format if mode == "contiguous" else torch.channels_last_3d
    model = PlainConvUNet(widths).to(device, memory_format=layout)
    sgd = torch.optim.SGD(model.parameters(), 1e-2, momentum=0.99, weight_decay=3e-5, nesterov=True, fused=True)
    patches = torch.randn(batch, 1, side, side, side, device=device).to(memory_format=layout)
    labels = [torch.randint(CLASSES, (batch, *[side >> head] * 3), device=device) for head in range(len(model.heads))]
    one_hots = [F.one_hot(target, CLASSES).movedim(-1, 1)[:, 1:].bool() for target in labels]

    def forward() -> Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            heads = enumerate(zip(model(patches), labels, one_hots, strict=True))
            return torch.stack([dice_and_cross_entropy(*head) / 2 ** (index + 1) for index, head in heads]).sum()

    loss_of = torch.compile(forward) if mode == "compiled" else forward

    def run(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            loss = loss_of()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 12)
            sgd.step()
            sgd.zero_grad()
        loss.item()
        return (time.perf_counter() - start) / steps

    run(5 if device == "cuda" else 1)
    return run(steps)


def write_nifti(path: Path, cube: Tensor) -> None:
    """Of bytes, with voxels of 1 mm."""
    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, 3, *cube.shape, 1, 1, 1, 1)
    struct.pack_into("<2h", header, 70, 2, 8)
    struct.pack_into("<9f", header, 76, *[1.0] * 8, len(header))
    header[344:347] = b"n+1"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header + bytes(cube.flatten().tolist()))


def write_cases(folder: Path, count: int, side: int) -> None:
    """Each is a ball with a brighter core, in noise."""
    torch.manual_seed(0)
    axes = torch.stack(torch.meshgrid([torch.linspace(-1, 1, side)] * 3, indexing="ij"), -1)
    for case in range(count):
        distance = (axes - (torch.rand(3) - 0.5) / 2).norm(dim=-1)
        labels = (distance < 0.7).long() + (distance < 0.45).long()
        write_nifti(folder / f"imagesTr/ball{case}_0000.nii", 60 * labels + torch.randint(1, 100, labels.shape))
        write_nifti(folder / f"labelsTr/ball{case}.nii", labels)
    names = {"background": 0, "shell": 1, "core": 2}
    description = {"channel_names": {"0": "MRI"}, "labels": names, "numTraining": count, "file_ending": ".nii"}
    (folder / "dataset.json").write_text(json.dumps(description))


def time_libunet(train: list[object], out: Path, batch: int, steps: int) -> float:
    run_measured([*train, "--epochs", 3, "--steps-per-epoch", steps, "--out", out])
    with open(out / "history.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    print("libunet's loss goes from", rows[0]["train_loss"], "to", rows[-1]["train_loss"], flush=True)
    if not float(rows[-1]["train_loss"]) < float(rows[0]["train_loss"]):
        raise SystemExit("libunet has learnt nothing")
    return batch / steady_rate([float(row["images_per_second"]) for row in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=BIN, help="the tools' folder")
    parser.add_argument("--cpu", action="store_true", help="in place of GPU 0")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="PyTorch's")
    parser.add_argument("--size", type=int, choices=[16, 32, 64, 128], help="default: 128 on a GPU, else 32")
    parser.add_argument("--batch", type=int, default=2)
    parser.add_argument("--steps", type=int, help="default: 20 on a GPU, else 4")
    options = parser.parse_args()
    device = "cpu" if options.cpu else "cuda"
    side = options.size or (32 if options.cpu else 128)
    steps = options.steps or (4 if options.cpu else 20)
    widths = [min(32 << level, 320) for level in range(side.bit_length() - 2)]  # down to a side of 4
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    print(f"{options.batch} patches of {side}^3 on", "the CPU" if options.cpu else torch.cuda.get_device_name())

    with tempfile.TemporaryDirectory() as name:
        data = Path(name) / "data"
        write_cases(data, 4, side)
        train = [options.bin / "unet_train", data, "--devices", "cpu" if options.cpu else 0, "--valid-pct", 0]
        train += ["--batch-size", options.batch]
        lines = run_measured([*train, "--dry-run", "--json", "--out", Path(name) / "plan"])[0].splitlines()
        plan = json.loads(next(line for line in lines if line.startswith("{")))
        if (plan["patch_size"], plan["features_per_stage"]) != ([side] * 3, widths):
            raise SystemExit(f"libunet has planned another network: {plan}")
        ours = time_libunet(train, Path(name) / "run", options.batch, steps)

    for mode in options.modes:
        theirs = time_pytorch(widths, device, options.batch, side, steps, mode)
        torch.cuda.empty_cache()
        times = f"libunet {1e3 * ours:.1f} ms, PyTorch {mode} {1e3 * theirs:.1f} ms"
        print(f"a step: {times}: {theirs / ours:.2f} times as fast", flush=True)


if __name__ == "__main__":
    main()
