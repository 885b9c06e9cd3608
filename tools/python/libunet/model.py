"""Prediction, in this process."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ._engine import Engine


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


Image = str | os.PathLike[str] | NDArray[Any] | SupportsDLPack


class Model:
    """A trained model on one device. Its methods release the GIL, and threads that share it take turns.

    `path` is a model file or a run's folder; `device` is "auto", "cpu" or a GPU's number. With `tta`, logits are the
    mean over mirror images. `memory_limit` is in bytes, without the weights; 0 is what is free.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        device: str | int = "auto",
        precision: str = "auto",
        threads: int = 0,
        memory_limit: int = 0,
        tta: bool = False,
    ) -> None:
        self.path = Path(path) / "model.safetensors" if Path(path).is_dir() else Path(path)
        self._engine = Engine(self.path, str(device), precision, threads, memory_limit, tta)
        self.task: str = self._engine.task
        self.classes: list[str] = self._engine.classes
        self.size: tuple[int, int] = self._engine.size
        self.scale: int = self._engine.scale
        self.mean: list[float] = self._engine.mean
        self.deviation: list[float] = self._engine.deviation

    def predict(self, image: Image) -> NDArray[Any]:
        """Return the mask of classes, H×W; the restored image; or a classifier's class, as one number.

        Classes that overlap give C×H×W booleans. An image is a path, or an array or DLPack tensor of H×W×C or H×W. It
        is resized or tiled as in training. The file of a stack gives a result for each slice, along a first axis.
        """
        if self.task == "classify":
            return np.asarray(self.probabilities(image).argmax(axis=-1))
        return self._of(image, probabilities=False)

    def probabilities(self, image: Image) -> NDArray[np.float32]:
        """Return each class's probability: C×H×W, or for a classifier C."""
        return self._of(image, probabilities=True)

    def logits(self, images: NDArray[np.float32] | SupportsDLPack) -> NDArray[np.float32]:
        """Run the network on float32 N×C×H×W that is normalised already, by `mean` and `deviation`."""
        return self._engine.logits(_as_tensor(images))

    def _of(self, image: Image, probabilities: bool) -> NDArray[Any]:
        if isinstance(image, str | os.PathLike):
            results = [self._engine.of_file(image, pages, probabilities) for pages in self._engine.slices(image)]
        else:
            results = [self._engine.of_image(_as_tensor(image), probabilities)]
        if self.task == "multilabel" and not probabilities:
            results = [np.moveaxis(np.atleast_3d(masks), 2, 0) != 0 for masks in results]
        return results[0] if len(results) == 1 else np.stack(results)

    def __repr__(self) -> str:
        return f"Model({str(self.path)!r})"


def _as_tensor(given: object) -> object:
    if hasattr(given, "__dlpack__"):
        return given
    if hasattr(given, "__array_interface__"):  # such as Pillow's images
        return np.asarray(given)
    raise TypeError(f"expected one image as a path, an array or a DLPack tensor, not a {type(given).__name__}")
