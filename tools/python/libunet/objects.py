"""What a model has found in one image."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._engine import ObjectMap

_MEASURES = ("area", "x", "y", "left", "top", "width", "height", "confidence")


class Objects:
    """An image's objects, as `unet_predict --objects` gives them. They are numbered from 1."""

    def __init__(self, found: ObjectMap, classes: list[str]) -> None:
        self._found = found
        #: A dict for each object, with the columns of objects.csv. pandas.DataFrame takes it as it is.
        self.table: list[dict[str, Any]] = [
            {"object": number, "class": classes[label], **dict(zip(_MEASURES, measures, strict=True))}
            for number, (label, *measures) in enumerate(found.table(), 1)
        ]

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def numbers(self) -> NDArray[np.uint32]:
        """H×W: each pixel's object, or 0."""
        numbers = np.empty(self._found.shape[:2], np.uint32)
        self._found.draw_numbers(numbers)
        return numbers

    @cached_property
    def outlines(self) -> list[dict[str, Any]]:
        """A GeoJSON geometry for each object, in pixels. shapely.geometry.shape takes one as it is."""
        return [
            {"type": "Polygon", "coordinates": parts[0]}
            if len(parts) == 1
            else {"type": "MultiPolygon", "coordinates": parts}
            for parts in self._found.outlines()
        ]

    def __repr__(self) -> str:
        return f"<{len(self)} objects>"
