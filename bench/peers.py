"""Compare libunet with its peers in one run: fastai, smp, PyTorch at its best, ONNX Runtime and OpenVINO.

tests/peers/python bench/peers.py [PART...]    # on the CPU
python3 bench/peers.py --gpu                   # needs only PyTorch
"""

from __future__ import annotations

import argparse
import subprocess
import sys
from pathlib import Path

from measure import BIN

ENCODERS = "resnet34 convnext_atto efficientnet_b0"
ON_GPU = [f"pytorch_training.py --decoder {name} --modes channels_last compiled" for name in ("fastai", "smp")]
PARTS = {
    "small": "cpu_training.py --batch 8 --size 128 --steps 2",
    "medium": "cpu_training.py --batch 2 --size 384 --steps 1",
    "large": "cpu_training.py --batch 2 --size 1024 --steps 1 --epochs 2 --rounds 1 --memory-limit 4GiB",
    "pytorch": "pytorch_training.py --cpu",
    "inference": "cpu_inference.py",
    "smp": f"pytorch_training.py --cpu --size 256 --steps 3 --decoder smp --arch {ENCODERS}",
    "smp-inference": f"cpu_inference.py --rounds 15 --decoder smp --arch {ENCODERS} convnext_tiny",
    "counts": "pytorch_counts.py",
    "scaling": "scaling.py",
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--bin", type=Path, default=BIN, help="the tools' folder")
    parser.add_argument("--gpu", action="store_true", help="train on GPU 0 against PyTorch")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part named {min(unknown)}")

    failed = False
    for command in ON_GPU if options.gpu else [PARTS[part] for part in options.parts or PARTS]:
        print(f"\n{command}", flush=True)
        script, *words = command.split()
        done = subprocess.run([sys.executable, "-B", Path(__file__).with_name(script), *words, "--bin", options.bin])
        failed = failed or done.returncode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
