"""Run a U-Net on one image with libunet's C interface, ONNX Runtime and OpenVINO, on the same cores.

    tests/peers/python bench/cpu_inference.py [--decoder smp --arch NAME...]

All have the same weights, take normalised floats and give the logits in fp32. They take turns. With the default
network, PyTorch runs too.
"""

from __future__ import annotations

import argparse
import copy
import ctypes
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import BIN, CLASSES, write_data

Forward = Callable[[Any], Any]


class Options(ctypes.Structure):
    _fields_ = [
        ("struct_size", ctypes.c_size_t),
        ("device", ctypes.c_int32),
        ("threads", ctypes.c_int32),
        ("rest", ctypes.c_int64 * 2),
    ]


class Tensor(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("shape", ctypes.c_int64 * 4), ("memory", ctypes.c_int32)]


def libunet(tools: Path, model: Path, threads: int) -> Forward:
    import numpy as np

    library = ctypes.CDLL(str(tools.parent / "lib/libunet.so"))
    library.unet_last_error.restype = ctypes.c_char_p

    def check(status: int) -> None:
        if status != 0:
            raise SystemExit(library.unet_last_error().decode())

    loaded, predictor = ctypes.c_void_p(), ctypes.c_void_p()
    check(library.unet_model_load(bytes(model), ctypes.byref(loaded)))
    options = Options(ctypes.sizeof(Options), -1, threads)
    check(library.unet_predictor_create(loaded, ctypes.byref(options), ctypes.byref(predictor)))

    def forward(images: Any) -> Any:
        logits = np.empty((1, CLASSES, *images.shape[2:]), np.float32)
        tensors = (ctypes.byref(Tensor(array.ctypes.data, array.shape)) for array in (images, logits))
        check(library.unet_predict_logits(predictor, *tensors, None))
        return logits

    return forward


def onnx_runtime(graph: Path, threads: int) -> Forward:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return lambda images: session.run(None, {"images": images})[0]


def openvino(graph: Path, threads: int) -> Forward:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    request = openvino.Core().compile_model(graph, "CPU", settings).create_infer_request()
    return lambda images: request.infer([images], share_inputs=True, share_outputs=True)[0]


def pytorch(model: Path, size: int, threads: int) -> dict[str, Forward]:
    import fastai.vision.all as fa
    import torch
    from pytorch_networks import UNet
    from safetensors.torch import load_file

    torch.set_num_threads(threads)
    network = fa.create_unet_model(fa.resnet34, CLASSES, (size, size), pretrained=False).eval()
    network.load_state_dict(load_file(model))
    plain = UNet().eval()  # torch.compile fails on fastai's subclass of Tensor.
    plain.load_state_dict(dict(zip(plain.state_dict(), network.state_dict().values(), strict=True)))

    def in_layout(layout: Any, compiles: bool = False) -> Forward:
        own = copy.deepcopy(plain).to(memory_format=layout).requires_grad_(False)
        if compiles:  # Freezing folds the norms and packs the weights.
            own = torch.compile(own, options={"freezing": True})

        def forward(images: Any) -> Any:
            with torch.no_grad():
                return own(torch.from_numpy(images).contiguous(memory_format=layout)).numpy()

        return forward

    return {
        "PyTorch": in_layout(torch.contiguous_format),
        "PyTorch, channels_last": in_layout(torch.channels_last),
        "PyTorch, compiled": in_layout(torch.channels_last, compiles=True),
    }


def compare(arch: str, args: argparse.Namespace) -> None:
    import numpy as np

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        model, graph = root / "run/model.safetensors", root / "model.onnx"
        write_data(args.bin, root / "data", 20, 32)
        network = ["--arch", arch, "--decoder", args.decoder, "--pretrained", "none"]
        for command in (
            [args.bin / "unet_train", root / "data", *network, "--epochs", "0", "--out", root / "run"],
            [args.bin / "unet_export", model, "--onnx", graph, "--size", str(args.size)],
        ):
            subprocess.run(command, check=True, capture_output=True)
        engines = {
            "libunet": libunet(args.bin, model, args.threads),
            "ONNX Runtime": onnx_runtime(graph, args.threads),
            "OpenVINO": openvino(graph, args.threads),
        }
        if (arch, args.decoder) == ("resnet34", "fastai"):
            engines |= pytorch(model, args.size, args.threads)

    images = np.random.default_rng(0).standard_normal((1, 3, args.size, args.size), np.float32)
    ours, *theirs = (forward(images) for forward in engines.values())
    assert all(np.abs(ours - one).max() < 1e-4 * np.abs(one).max() for one in theirs)

    seconds: dict[str, list[float]] = {name: [] for name in engines}
    for _ in range(args.rounds):
        for name, forward in engines.items():
            time.sleep(0.3)  # The last one's threads spin for a while.
            start = time.perf_counter()
            forward(images)
            seconds[name].append(time.perf_counter() - start)
    print(f"{arch} with {args.decoder}'s decoder, {args.size}x{args.size}, {args.threads} threads")
    for name, times in seconds.items():
        print(f"{name:24} {statistics.median(times):.3f} s")
    ratios = sorted(min(others) / own for own, *others in zip(*seconds.values(), strict=True))
    print(f"{statistics.median(ratios):.2f} times the fastest of the others ({ratios[0]:.2f} to {ratios[-1]:.2f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, default=BIN)
    parser.add_argument("--arch", nargs="+", default=["resnet34"])
    parser.add_argument("--decoder", default="fastai")
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    for arch in args.arch:
        compare(arch, args)


if __name__ == "__main__":
    main()
