"""What record.py, with PyTorch, and test_pytorch.py, without it, have in common.

Data and first weights are functions of names, so only summaries of the results need to be stored. RandomState's
streams do not change from one NumPy to the next.
"""

import zlib
from dataclasses import dataclass

import numpy as np
from PIL import Image

CLASSES = ["a", "b", "c", "d"]
TRAIN, VALID, BATCH = 8, 3, 4
RATE = 3e-5  # Small, or rounding errors grow from step to step.
DECAY = 0.3  # Large, so that decay on the wrong tensors shows.


@dataclass(frozen=True)
class Case:
    task: str = "segment"
    arch: str = "tiny"
    size: tuple[int, int] = (64, 64)
    loss: str = "ce"
    schedule: str = "one-cycle"
    norm: str = "none"
    blur: bool = False
    attention: bool = False
    clip: float = 0
    decoder: str = "fastai"


CASES = {
    "plain": Case(),
    "odd-size": Case(size=(71, 50), loss="ce+dice", norm="batch", blur=True, schedule="constant"),
    "attention": Case(loss="focal", norm="spectral", attention=True, clip=0.02),
    "restore": Case("restore", loss="mse", norm="weight"),
    "multilabel": Case("multilabel"),
    "multilabel-dice": Case("multilabel", loss="ce+dice"),
    "fine-tune": Case(arch="resnet18", schedule="fine-tune"),
    "classify": Case("classify", "xresnet18", size=(72, 66), schedule="fine-tune"),
    "smp-convnext": Case(arch="convnext_atto", decoder="smp", size=(71, 66), schedule="fine-tune"),
    "smp-efficientnet": Case(arch="efficientnet_b0", decoder="smp", size=(71, 66), schedule="fine-tune"),
}


def stream(name):
    return np.random.RandomState(zlib.crc32(name.encode()))


def write_data(case, root):
    """Squares of colour with noise. The target is their strongest colour, the clean picture, or a label; where
    classes overlap, each strong colour."""
    rows = []
    for part, count in (("train", TRAIN), ("valid", VALID)):
        for index in range(count):
            random = stream(f"{part}{index}")
            field = random.randint(0, 200, (9, 9, 4)).repeat(9, 0).repeat(9, 1)[: case.size[0], : case.size[1]]
            clean = field[..., :3] * random.randint(3, 11, 3) // 10
            target = clean if case.task == "restore" else field.argmax(2)
            for kind, pixels in (("images", clean + random.randint(0, 50, clean.shape)), ("targets", target)):
                (root / part / kind).mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels.astype(np.uint8)).save(root / part / kind / f"{index}.png")
            for name, mask in zip(CLASSES, field.transpose(2, 0, 1) > 120, strict=True):
                (root / part / "layers" / name).mkdir(parents=True, exist_ok=True)
                Image.fromarray(mask).save(root / part / "layers" / name / f"{index}.png")
            rows.append(f"{part}/images/{index}.png,{CLASSES[index % len(CLASSES)]}\n")
    (root / "codes.txt").write_text("\n".join(CLASSES))
    (root / "labels.csv").write_text("".join(rows))


def first_values(name, shape):
    """No tensor has a special value. The last layer is small, which brings most gradients near Adam's epsilon: far
    above that a step is only the gradient's sign, which hides a wrong size."""
    random, kind = stream(name), name.rpartition(".")[2]
    gain = (
        0.03 if name.startswith(("layers.12.", "1.8.", "segmentation_head.")) and kind in ("weight", "weight_g") else 1
    )
    if len(shape) > 1 and kind != "weight_g":
        values = random.uniform(-1, 1, shape) * (6 / np.prod(shape[1:])) ** 0.5
    elif kind in ("weight_u", "weight_v"):
        values = random.normal(0, shape[0] ** -0.5, shape)
    elif kind in ("bias", "running_mean"):
        values = random.normal(0.1, 0.2, shape)
    else:
        values = random.uniform(*{"weight": (0.3, 0.9), "gamma": (0.3, 0.9)}.get(kind, (1, 2)), shape)
    return (gain * values).astype(np.float32)


def sketch(name, values):
    """Sums of the values with random signs, in 16 parts. The sketch of a difference has about its norm."""
    signed = values.astype(np.float64).ravel() * (stream("signs " + name).randint(0, 2, values.size) * 2 - 1)
    return np.bincount(np.arange(values.size) % 16, signed, 16)


def moves(state):
    """A row for each tensor, by the order of their names: the sketch of how far training has moved it."""
    return np.array([sketch(name, state[name] - first_values(name, state[name].shape)) for name in sorted(state)])


def thinned(logits):
    return logits[..., ::5, ::5]
