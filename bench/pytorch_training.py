"""Time training steps of a U-Net with libunet and with PyTorch at its best.

libunet's time includes reading and uploading its images. PyTorch's batch is already on the device, and it runs with
fused Adam, on a GPU also with autocast and cuDNN's autotuning: eagerly in both layouts, and under torch.compile.
On ResNet-34 it needs only PyTorch. smp's own network is taken if smp is installed.
"""

from __future__ import annotations

import argparse
import importlib.util
import itertools
import os
import tempfile
import time
from pathlib import Path

import torch
import torch.nn.functional as F
from measure import BIN, CLASSES, run_libunet, write_data
from pytorch_networks import SmpUNet, UNet
from torch import Tensor, nn

MODES = ["channels_last", "contiguous", "compiled"]


def make_network(decoder: str, arch: str) -> nn.Module:
    if decoder == "smp" and importlib.util.find_spec("segmentation_models_pytorch"):
        import segmentation_models_pytorch as smp

        return smp.Unet(arch if arch.startswith("resnet") else f"tu-{arch}", encoder_weights=None, classes=CLASSES)
    if arch != "resnet34":
        raise SystemExit(f"{arch} needs --decoder smp, and segmentation_models.pytorch installed")
    network, parameters = (SmpUNet(), 24_437_964) if decoder == "smp" else (UNet(), 41_222_168)
    assert sum(parameter.numel() for parameter in network.parameters()) == parameters
    return network


def time_pytorch(model: nn.Module, device: str, batch: int, size: int, steps: int, mode: str) -> float:
    torch.backends.cudnn.benchmark = True
    layout = torch.contiguous_format if mode == "contiguous" else torch.channels_last
    model.to(device, memory_format=layout)
    adam = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    images = torch.randn(batch, 3, size, size, device=device).to(memory_format=layout)
    labels = torch.randint(CLASSES, (batch, size, size), device=device)

    def forward() -> Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            return F.cross_entropy(model(images), labels)

    loss_of = torch.compile(forward) if mode == "compiled" else forward

    def run(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            loss = loss_of()
            loss.backward()
            adam.step()
            adam.zero_grad()
        loss.item()
        return batch * steps / (time.perf_counter() - start)

    run(steps if device == "cuda" else 1)
    return run(steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=BIN, help="the tools' folder")
    parser.add_argument("--cpu", action="store_true", help="in place of GPU 0")
    parser.add_argument("--decoder", choices=["fastai", "smp"], default="fastai")
    parser.add_argument("--arch", nargs="+", default=["resnet34"])
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="PyTorch's")
    parser.add_argument("--size", type=int, help="default: 800 on a GPU, else 128")
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--steps", type=int, help="default: 20 on a GPU, else 4")
    options = parser.parse_args()
    device = "cpu" if options.cpu else "cuda"
    size = options.size or (128 if options.cpu else 800)
    steps = options.steps or (4 if options.cpu else 20)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    print(f"{options.batch}x{size}x{size} on", "the CPU" if options.cpu else torch.cuda.get_device_name(), flush=True)

    with tempfile.TemporaryDirectory() as folder:
        write_data(options.bin, Path(folder), options.batch, size)
        more = ["--devices", "cpu" if options.cpu else 0, "--size", size, "--steps-per-epoch", steps]
        for arch, mode in itertools.product(options.arch, options.modes):
            theirs = time_pytorch(make_network(options.decoder, arch), device, options.batch, size, steps, mode)
            torch.cuda.empty_cache()
            network = ["--decoder", options.decoder, "--arch", arch]
            ours = run_libunet(options.bin, Path(folder), options.batch, 3, *more, *network).images_per_second
            print(
                f"{arch} with {options.decoder}'s decoder: libunet {ours:.2f} images/s, PyTorch {mode} {theirs:.2f}: "
                f"{ours / theirs:.2f} times as fast",
                flush=True,
            )


if __name__ == "__main__":
    main()
