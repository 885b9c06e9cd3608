"""Count what a GPU step of smp's U-Net asks for in bf16, in libunet and in eager PyTorch. It needs no GPU.

    tests/peers/python bench/pytorch_counts.py

PyTorch runs on tensors that have no data. Each op but a view or a convolution counts its inputs and outputs once, and
batch norm its inputs twice, since its sums must be complete before it can write. An op counts as one launch, and a
convolution's backward as one a gradient. So both of PyTorch's figures are lower bounds.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from measure import BIN, write_data
from pytorch_training import make_network
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

BATCH, SIZE = 16, 800
FUSED_ADAM_BYTES = 7 * 4  # a parameter: it reads four numbers and writes three


def bytes_of(values: Any) -> int:
    return sum(value.nbytes for value in tree_leaves(values) if isinstance(value, torch.Tensor))


class Counter(TorchDispatchMode):
    bytes = 0
    launches = 0

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        name = op.name()
        if op.is_view or "empty" in name or bytes_of(result) == 0:
            return result
        if "convolution" in name:
            self.launches += sum(value is not None for value in tree_leaves(result))
        else:
            self.launches += 1
            self.bytes += bytes_of(args) * (2 if "batch_norm" in name else 1) + bytes_of(result)
        return result


def count_pytorch(arch: str) -> tuple[int, int]:
    model = make_network("smp", arch).to(memory_format=torch.channels_last)
    with FakeTensorMode(allow_non_fake_inputs=True):
        images = torch.empty(BATCH, 3, SIZE, SIZE, memory_format=torch.channels_last)
        labels = torch.empty(BATCH, SIZE, SIZE, dtype=torch.long)
        with Counter() as counter:
            with torch.autocast("cpu", torch.bfloat16):
                loss = F.cross_entropy(model(images), labels)
            torch.autograd.grad(loss, list(model.parameters()))
    return counter.bytes + FUSED_ADAM_BYTES * sum(p.numel() for p in model.parameters()), counter.launches + 1


def count_libunet(tools: Path, data: Path, arch: str) -> tuple[int, int]:
    options = f"--decoder smp --arch {arch} --size {SIZE} --batch-size {BATCH} --valid-pct 0 --no-augment"
    options += " --devices 0 --precision bf16 --memory-limit 80GiB --dry-run --json"
    done = subprocess.run([tools / "unet_train", data, *options.split()], check=True, capture_output=True)
    plan = json.loads(done.stdout)
    return plan["kernel_bytes"], plan["launches"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, default=BIN, help="the tools' folder")
    parser.add_argument("--arch", nargs="+", default=["resnet34", "convnext_atto", "efficientnet_b0"])
    options = parser.parse_args()
    pixels = BATCH * SIZE * SIZE
    with tempfile.TemporaryDirectory() as folder:
        write_data(options.bin, Path(folder), BATCH, SIZE)
        for arch in options.arch:
            ours, launches = count_libunet(options.bin, Path(folder), arch)
            theirs, ops = count_pytorch(arch)
            print(
                f"{arch}: {ours / pixels:.0f} bytes a pixel, {ours / theirs:.0%} of PyTorch's {theirs / pixels:.0f}; "
                f"{launches} launches, and PyTorch at least {ops}"
            )


if __name__ == "__main__":
    main()
