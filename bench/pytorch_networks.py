"""The layers of fastai's and of smp's ResNet-34 U-Net, for a machine that has only PyTorch."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from measure import CLASSES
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


def resnet34() -> nn.ModuleList:
    levels = [[conv_norm(3, 64, 7, 2), nn.ReLU(inplace=True)], [nn.MaxPool2d(3, 2, 1), *stage(64, 64, 3)]]
    levels += [stage(64, 128, 4), stage(128, 256, 6), stage(256, 512, 3)]
    return nn.ModuleList(nn.Sequential(*level) for level in levels)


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
        self.levels = resnet34()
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


class SmpUNet(nn.Module):
    """The layers of smp's."""

    def __init__(self) -> None:
        super().__init__()
        self.levels = resnet34()
        self.blocks = nn.ModuleList(
            nn.Sequential(conv_norm(inputs, width, 3, 1), nn.ReLU(True), conv_norm(width, width, 3, 1), nn.ReLU(True))
            for inputs, width in ((768, 256), (384, 128), (192, 64), (128, 32), (32, 16))
        )
        self.head = nn.Conv2d(16, CLASSES, 3, padding=1)

    def forward(self, images: Tensor) -> Tensor:
        maps = [images]
        for level in self.levels:
            maps.append(level(maps[-1]))
        x = maps.pop()
        for block in self.blocks:
            skip = maps.pop()
            x = block(torch.cat([fitted(x, skip), skip], 1) if maps else fitted(x, skip))
        return self.head(x)
