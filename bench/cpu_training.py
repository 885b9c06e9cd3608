"""Train ResNet-34's U-Net on the CPU with libunet and with fastai, on the same files and cores, and compare.

    tests/peers/python bench/cpu_training.py [--feature-loss]

The two take turns, each in a fresh process, so that both meet the same load on the machine.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import BIN, CLASSES, Result, run_libunet, run_measured, steady_rate, write_data


def make_feature_loss(data: Path) -> Callable[[Any, Any], Any]:
    """The loss of fastai's course. Its VGG, which is saved in `data`, is random, as that takes the same time."""
    import torch
    from safetensors.torch import save_file
    from torch.nn.functional import l1_loss
    from torchvision.models import vgg

    features = vgg.make_layers(vgg.cfgs["D"], batch_norm=True)[:43].eval().requires_grad_(False)
    save_file(features.state_dict(prefix="features."), data / "vgg.safetensors")

    def gram(x: Any) -> Any:
        return torch.bmm(x.flatten(2), x.flatten(2).mT) / x[0].numel()

    def loss(output: Any, target: Any) -> Any:
        total = l1_loss(output, target)
        for layers, weight in ((features[:23], 5), (features[23:33], 15), (features[33:], 2)):
            output, target = layers(output), layers(target)
            total = total + weight * (l1_loss(output, target) + 5000 * weight * l1_loss(gram(output), gram(target)))
        return total

    return loss


def train_fastai(data: Path, batch: int, epochs: int, threads: int, restores: bool) -> list[float]:
    """Return each epoch's images a second, of training alone."""
    import fastai.vision.all as fa
    import torch

    torch.set_num_threads(threads)
    loaders = fa.DataBlock(
        blocks=(fa.ImageBlock, fa.ImageBlock if restores else fa.MaskBlock(list(range(CLASSES)))),
        get_y=lambda path: data / "masks" / path.name,
        splitter=fa.IndexSplitter([]),
        batch_tfms=fa.Normalize.from_stats(*fa.imagenet_stats, cuda=False),
    ).dataloaders(sorted((data / "images").iterdir()), bs=batch, num_workers=0, device="cpu")
    marks: list[float] = []

    def mark(_: object) -> None:
        marks.append(time.perf_counter())

    options: dict[str, object] = {"n_out": CLASSES}
    if restores:
        options = {"n_out": 3, "loss_func": make_feature_loss(data), "blur": True, "norm_type": fa.NormType.Weight}
    learner = fa.unet_learner(loaders, fa.resnet34, pretrained=False, **options)
    with learner.no_bar(), learner.no_logging():
        learner.fit_one_cycle(epochs, 1e-4, cbs=fa.Callback(before_train=mark, after_train=mark))
    return [batch * len(loaders.train) / (end - start) for start, end in zip(marks[::2], marks[1::2], strict=True)]


def run_fastai(data: Path) -> Result:
    text, peak = run_measured([sys.executable, *sys.argv, "--fastai-on", data])
    return Result(steady_rate(json.loads(text.splitlines()[-1])), peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, default=BIN, help="the tools' folder")
    parser.add_argument("--size", type=int, default=128)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--steps", type=int, default=4, help="in an epoch")
    parser.add_argument("--epochs", type=int, default=3, help="of which the first does not count")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory-limit", help="libunet's")
    parser.add_argument("--feature-loss", action="store_true", help="restore images, with --blur --norm weight")
    parser.add_argument("--fastai-on", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fastai_on:
        print(
            json.dumps(
                train_fastai(options.fastai_on, options.batch, options.epochs, options.threads, options.feature_loss)
            )
        )
        return

    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "OMP_NUM_THREADS"):  # they could only slow the peer
        os.environ.pop(name, None)
    ours: list[Result] = []
    theirs: list[Result] = []
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder)
        write_data(options.bin, data, options.batch * options.steps, options.size)
        more = ["--devices", "cpu", "--threads", options.threads, "--size", options.size]
        if options.memory_limit:
            more += ["--memory-limit", options.memory_limit]
        if options.feature_loss:
            more += ["--task", "restore", "--loss", "feature", "--feature-weights", data / "vgg.safetensors"]
            more += ["--blur", "--norm", "weight"]
        for _ in range(options.rounds):
            theirs.append(run_fastai(data))
            ours.append(run_libunet(options.bin, data, options.batch, options.epochs, *more))

    work = "the feature loss" if options.feature_loss else f"{CLASSES} classes"
    print(f"ResNet-34 U-Net, {work}, {options.batch}x{options.size}x{options.size}, ", end="")
    print(f"{options.threads} threads; the median of {options.rounds} rounds")
    for name, results in (("libunet", ours), ("fastai", theirs)):
        rate = statistics.median(result.images_per_second for result in results)
        peak = statistics.median(result.peak_bytes for result in results)
        print(f"{name:8} {rate:6.3g} images/s  {peak / 2**30:5.2f} GiB at the peak")
    speed = [a.images_per_second / b.images_per_second for a, b in zip(ours, theirs, strict=True)]
    memory = statistics.median(a.peak_bytes / b.peak_bytes for a, b in zip(ours, theirs, strict=True))
    print(f"{statistics.median(speed):.2f} times as fast ({min(speed):.2f} to {max(speed):.2f}), ", end="")
    print(f"in {memory:.0%} of the memory")


if __name__ == "__main__":
    main()
