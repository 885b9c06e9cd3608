"""Compile every kernel for three generations of GPU, and check what the compiler made of it.

No kernel may spill registers, and each must move its tensors 16 bytes at a time unless it is listed here.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ARCHITECTURES = ["sm_80", "sm_90", "sm_120"]
# A few threads on a few numbers.
SMALL = {"AdaptLossScale", "StatisticsOfMoments", "DiceLoss", "GatherStatus", "NarrowSums", "PrepareAdam", "PutItem"}
SMALL |= {"HeadParameterGrads", "PrepareSgd", "ReduceTaps", "Total", "join_kernel"}
# They gather labels, ids, sums, 8-bit levels a caller's samples or a filter's taps, which do not lie in packs.
GATHERING = {"Augment", "AugmentMasks", "CopySamples", "CountLabelled", "ResizeImages", "ResizeMasks"}
GATHERING |= {"ReduceImage", "Symmetrize", "TransposedFilter", "TransposedFilterGrad", "confusion_kernel"}
GATHERING |= {"GatherClassBits", "JoinSoftmax", "LinkEqualIds"}
# The same for patches of volumes: their source voxels, labels and statistics.
SMALL |= {"JoinVoxelSummaries", "LossOfSums"}
GATHERING |= {"BlurPatch", "LowerResolution", "PatchImages", "PatchLabels", "ShrinkLabels", "WarpPatch"}
# And for whole scans: planes of one channel, labels and the taps along a row.
GATHERING |= {"LoadWindows", "ResampleLabels", "SplineAcross"}
# Loads of single activations: the label's logit or the first, and the path for channels that start inside a pack.
SINGLE_LOADS = {"CrossEntropy": 2, "DiceGrad": 1, "PixelLogSums": 1, "Concat": 8, "ConcatGrad": 8}
SINGLE_LOADS |= {"PartialSoftmax": 1, "Shift": 8, "ShuffleConcat": 8, "ShuffleConcatGrad": 8}
SINGLE_LOADS |= {"SoftmaxLossGrad": 1, "SoftmaxLossSums": 1}
# Bytes in stores of under 16: labels, winners, bits, and a number or two for a pixel or a row.
NARROW_STORES = {"Argmax": 9, "MaxPool": 8, "Upsample": 4, "PixelStatistics": 8, "LayerNormGradMeans": 8}
NARROW_STORES |= {"JoinRowDots": 4, "PixelDots": 4, "PixelLogSums": 4, "WeightNormGrad": 4}
NARROW_STORES |= {"Decide": 68, "DecideLabels": 18}
NARROW_STORES |= {"ChooseLabels": 1, "SummarizeVoxels": 8}


def accesses(body):
    """How many loads and stores of global memory there are, by kind and bytes."""
    found = Counter()
    for kind, count, bits in re.findall(r"\b(ld|st)\.global(?:\.\w+)*?(?:\.v(\d))?\.[bfsu](\d+)\s", body):
        found[kind, int(count or 1) * int(bits) // 8] += 1
    return found


def compile_one(nvcc, architecture, source):
    """Return each kernel's name, its bytes of spills, and its accesses."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-std=c++20", "--expt-relaxed-constexpr", "-O3", "-DUNET_HAS_CUDA=true", f"-I{ROOT}"]
        command = [nvcc, *flags, f"-arch={architecture}", "-cubin", "-Xptxas=-v", "--keep", source]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(done.stderr)
        ptx = Path(folder, source.stem + ".ptx").read_text()
    pattern = r"properties for (\w+)\n\s*\d+ bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads"
    reports = {name: int(a) + int(b) for name, a, b in re.findall(pattern, done.stderr)}
    kernels = re.findall(r"\.entry (\w+)\((.*?)\n}\n", ptx, re.DOTALL)
    assert kernels, f"{source} has no kernel"
    names = subprocess.check_output(["c++filt", *(name for name, _ in kernels)], text=True).splitlines()
    return [(short(name), reports[key], accesses(body)) for name, (key, body) in zip(names, kernels, strict=True)]


def short(name):
    """Such as ("Adam", "float", 0). The number is a Sum's rows."""
    if found := re.search(r"(?:map|sum)_kernel<unet::kernels::math::(\w+)(?:<[^>]*>)?, (\w+)(?:, (\d+)ul)?", name):
        return found[1], found[2], int(found[3] or 0)
    return *re.search(r"(\w+_kernel)(?:<(\w+))?", name).groups(""), 0


def faults(name, dtype, rows, spills, found):
    if spills:
        yield f"{spills} bytes of spills"
    if name in SMALL | GATHERING:
        return
    singles = SINGLE_LOADS.get(name, 0)
    narrow = sum(size * count for (kind, size), count in found.items() if kind == "ld" and size < 16)
    wide = sum(size * count for (kind, size), count in found.items() if kind == "ld" and size >= 16)
    # Beside tensors, a kernel reads a label or a few factors.
    if wide == 0 or narrow > wide:
        yield f"{narrow} bytes in narrow loads, and {wide} in wide ones"
    if found["ld", 2] > singles or found["st", 2]:
        yield f"{found['ld', 2]} loads and {found['st', 2]} stores of single values of {dtype}"
    split = sum(size * count for (kind, size), count in found.items() if kind == "st" and size < 16)
    # A Sum stores a float for each row, in a loop whose first turn may stand apart.
    if split > 8 * rows + NARROW_STORES.get(name, 0):
        yield f"{split} bytes in narrow stores"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="whose compiler to use")
    parser.add_argument("names", nargs="*", help="of .cu files; by default all")
    options = parser.parse_args()
    nvcc = re.search(r"^CUDAToolkit_NVCC_EXECUTABLE:\w+=(.+)", (options.build / "CMakeCache.txt").read_text(), re.M)[1]
    # The build's merged units hold them all, and read CUDA's headers once each.
    sources = sorted(options.build.resolve().glob("kernels/merged/*.cu"))
    if options.names:
        sources = [path for path in sorted(ROOT.glob("kernels/cuda/**/*.cu")) if path.stem in options.names]
    if not sources:
        sys.exit("there is no such kernel, or the build folder is not configured with CUDA")

    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for architecture in ARCHITECTURES:
            kernels = [k for found in pool.map(partial(compile_one, nvcc, architecture), sources) for k in found]
            for (name, dtype, rows), spills, found in kernels:
                for fault in faults(name, dtype, rows, spills, found):
                    print(f"{architecture}: {name}<{dtype}> has {fault}")
                    failed = True
            print(f"{architecture}: {len(kernels)} kernels checked", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
