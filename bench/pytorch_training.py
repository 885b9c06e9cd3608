"""Time training steps of ResNet-34's U-Net with libunet and with PyTorch at its best. It needs only PyTorch.

libunet's time includes reading and uploading its images. PyTorch's batch is already on the device, and it runs with
channels_last and fused Adam, on a GPU also with autocast and cuDNN's autotuning, both eagerly and under torch.compile.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from pathlib import Path

import torch
import torch.nn.functional as F
from measure import BIN, CLASSES, run_libunet, write_data
from torch import Tensor, nn


def conv_relu(inputs: int, outputs: int, size: int = 3) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, padding=size // 2), nn.ReLU(inplace=True))


def conv_norm(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


def upsample(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(conv_relu(inputs, 4 * outputs, 1), nn.PixelShuffle(2))


def fitted(x: Tensor, like: Tensor) -> Tensor:
    return x if x.shape[2:] == like.shape[2:] else F.interpolate(x, like.shape[2:])


class Residual(nn.Module):
    def __init__(self, path: list[nn.Module], shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.path, self.shortcut = nn.Sequential(*path), shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.path(x) + self.shortcut(x), inplace=True)


def stage(inputs: int, width: int, blocks: int) -> list[nn.Module]:
    def block(first: int) -> nn.Module:
        path = [conv_norm(first, width, 3, width // first), nn.ReLU(inplace=True), conv_norm(width, width, 3, 1)]
        return Residual(path, conv_norm(first, width, 1, 2) if first != width else None)

    return [block(inputs), *(block(width) for _ in range(blocks - 1))]


class Up(nn.Module):
    def __init__(self, deep: int, skip: int, outputs: int) -> None:
        super().__init__()
        self.up, self.norm = upsample(deep, deep // 2), nn.BatchNorm2d(skip)
        self.mix = nn.Sequential(conv_relu(deep // 2 + skip, outputs), conv_relu(outputs, outputs))

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.mix(F.relu(torch.cat([fitted(self.up(x), skip), self.norm(skip)], 1), inplace=True))


class UNet(nn.Module):
    """The layers of fastai's."""

    def __init__(self) -> None:
        super().__init__()
        levels = [[conv_norm(3, 64, 7, 2), nn.ReLU(inplace=True)], [nn.MaxPool2d(3, 2, 1), *stage(64, 64, 3)]]
        levels += [stage(64, 128, 4), stage(128, 256, 6), stage(256, 512, 3)]
        self.levels = nn.ModuleList(nn.Sequential(*level) for level in levels)
        self.middle = nn.Sequential(nn.BatchNorm2d(512), nn.ReLU(), conv_relu(512, 1024), conv_relu(1024, 512))
        self.ups = nn.ModuleList([Up(512, 256, 512), Up(512, 128, 384), Up(384, 64, 256), Up(256, 64, 96)])
        self.last_up = upsample(96, 96)
        refine = Residual([conv_relu(99, 99), nn.Conv2d(99, 99, 3, padding=1)])
        self.tail = nn.Sequential(refine, nn.Conv2d(99, CLASSES, 1))

    def forward(self, images: Tensor) -> Tensor:
        maps = [images]
        for level in self.levels:
            maps.append(level(maps[-1]))
        x = self.middle(maps.pop())
        for up in self.ups:
            x = up(x, maps.pop())
        return self.tail(torch.cat([fitted(self.last_up(x), images), images], 1))


def time_pytorch(device: str, batch: int, size: int, steps: int, compiles: bool) -> float:
    torch.backends.cudnn.benchmark = True
    model = UNet().to(device, memory_format=torch.channels_last)
    assert sum(parameter.numel() for parameter in model.parameters()) == 41_222_168
    adam = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    images = torch.randn(batch, 3, size, size, device=device).to(memory_format=torch.channels_last)
    labels = torch.randint(CLASSES, (batch, size, size), device=device)

    def forward() -> Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            return F.cross_entropy(model(images), labels)

    loss_of = torch.compile(forward) if compiles else forward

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
        for name, compiles in (("eager", False), ("compiled", True)):
            theirs = time_pytorch(device, options.batch, size, steps, compiles)
            torch.cuda.empty_cache()
            ours = run_libunet(options.bin, Path(folder), options.batch, 3, *more).images_per_second
            print(
                f"libunet {ours:.2f} images/s, PyTorch {name} {theirs:.2f}: {ours / theirs:.2f} times as fast",
                flush=True,
            )


if __name__ == "__main__":
    main()
