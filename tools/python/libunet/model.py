"""Prediction, in this process."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ._engine import Engine, Levels, ObjectMap
from .errors import InputError
from .objects import Objects


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


Image = str | os.PathLike[str] | NDArray[Any] | SupportsDLPack


class Model:
    """A trained model on one device. Its methods release the GIL, and threads that share it take turns.

    `path` is a model file, a run's folder, a folder of folds or a results folder of nnU-Net; `device` is "auto", "cpu"
    or a GPU's number. With `tta`, logits are the mean over mirror images. `memory_limit` is in bytes, without the
    weights; 0 is what is free.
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
        in_folder = Path(path) / "model.safetensors"
        self.path = in_folder if in_folder.exists() else Path(path)
        self._engine = Engine(self.path, str(device), precision, threads, memory_limit, tta)
        self.task: str = self._engine.task
        self.classes: list[str] = self._engine.classes
        self.size: tuple[int, int] = self._engine.size
        self.scale: int = self._engine.scale
        self.mean: list[float] = self._engine.mean
        self.deviation: list[float] = self._engine.deviation

    def predict(self, image: Image, *, threshold: float | None = None, min_area: int = 0) -> NDArray[Any]:
        """Return the mask of classes, H×W; the restored image; or a classifier's class, as one number.

        Classes that overlap give C×H×W booleans. An image is a path, or an array or DLPack tensor of H×W×C or H×W. It
        is resized or tiled as in training. The file of a stack gives a result for each slice, along a first axis.
        `threshold` and `min_area` are as in `objects`.
        """
        if threshold is not None or min_area:
            masks = [_labels_of(self._find(levels, threshold, min_area)) for levels in self._open(image)]
        elif self.task == "classify":
            return np.asarray(self.probabilities(image).argmax(axis=-1))
        else:
            masks = [self._engine.predict(levels, False) for levels in self._open(image)]
        if self.task == "multilabel":
            masks = [np.moveaxis(np.atleast_3d(one), 2, 0) != 0 for one in masks]
        return _stacked(masks)

    def predict_volume(
        self, volume: Image | Sequence[str | os.PathLike[str]], spacing: Sequence[float] | None = None
    ) -> NDArray[Any]:
        """Return a scan's labels: uint8, D×H×W.

        The scan is an array of D×H×W or C×D×H×W, with its `spacing` in millimetres along those three axes. That is
        the order of SimpleITK's arrays; nibabel's need a `.T`. It may also be a file, or a list of one for each
        channel, which has its own spacing.
        """
        parts = volume if isinstance(volume, list | tuple) else [volume]
        if files := [part for part in parts if isinstance(part, str | os.PathLike)]:
            if spacing is not None or len(files) < len(parts):
                raise InputError("expected either files, which have their own spacing, or an array with a spacing")
            return self._engine.predict_case(files)
        if spacing is None or len(spacing) != 3:
            raise InputError("an array needs spacing=(z, y, x): the millimetres between its voxels along each axis")
        voxels = np.asarray(volume, np.float32)
        if voxels.ndim not in (3, 4):
            raise InputError(f"expected a volume of D x H x W or C x D x H x W, got {voxels.ndim} axes")
        return self._engine.predict_voxels(voxels[None] if voxels.ndim == 3 else voxels, [float(s) for s in spacing])

    def objects(self, image: Image, *, threshold: float | None = None, min_area: int = 0) -> Objects:
        """Return the objects in one image: their table, their numbered mask and their outlines.

        A pixel is an object's if its class has at least the probability `threshold`; by default the likeliest class
        wins. Objects of fewer than `min_area` pixels become background.
        """
        slices = self._open(image)
        levels = next(slices)
        if next(slices, None) is not None:
            raise InputError(f"{image}: it is a stack; pass one slice at a time, as an array")
        return Objects(self._find(levels, threshold, min_area), self.classes)

    def probabilities(self, image: Image) -> NDArray[np.float32]:
        """Return each class's probability: C×H×W, or for a classifier C."""
        return _stacked([self._engine.predict(levels, True) for levels in self._open(image)])

    def logits(self, images: NDArray[np.float32] | SupportsDLPack) -> NDArray[np.float32]:
        """Run the network on float32 N×C×H×W that is normalised already, by `mean` and `deviation`."""
        return self._engine.logits(_as_tensor(images))

    def _open(self, image: Image) -> Iterator[Levels]:
        if self.task == "volumes":
            raise InputError("the model is for volumes; call predict_volume")
        if isinstance(image, str | os.PathLike):
            return (self._engine.open_file(image, pages) for pages in self._engine.slices(image))
        return iter([self._engine.open_array(_as_tensor(image))])

    def _find(self, levels: Levels, threshold: float | None, min_area: int) -> ObjectMap:
        # To the engine, 0 is the default.
        least = 0.0 if threshold is None else threshold or float(np.finfo(np.float32).tiny)
        return self._engine.find_objects(levels, least, min_area)

    def __repr__(self) -> str:
        return f"Model({str(self.path)!r})"


def _stacked(slices: list[NDArray[Any]]) -> NDArray[Any]:
    return slices[0] if len(slices) == 1 else np.stack(slices)


def _labels_of(found: ObjectMap) -> NDArray[np.uint8]:
    height, width, layers = found.shape
    labels = np.empty((height, width * layers), np.uint8)
    found.draw_labels(labels)
    return labels if layers == 1 else labels.reshape(found.shape)


class _Proxied:
    """The engine looks for DLPack's method on the class, where a proxy does not have it."""

    def __init__(self, proxy: Any) -> None:
        self._proxy = proxy

    def __dlpack__(self, **options: Any) -> Any:
        return self._proxy.__dlpack__(**options)


def _as_tensor(given: object) -> object:
    if hasattr(given, "__dlpack__"):
        return given if hasattr(type(given), "__dlpack__") else _Proxied(given)
    if hasattr(given, "__array_interface__"):  # such as Pillow's images
        return np.asarray(given)
    raise TypeError(f"expected one image as a path, an array or a DLPack tensor, not a {type(given).__name__}")
