"""From an image to its mask with an exported graph, as unet_predict does it for an 8-bit RGB file.

python onnx_predict.py model.onnx photo.jpg mask.png
"""

from __future__ import annotations

import json
import sys

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image, ImageOps


def logits_of(session: onnxruntime.InferenceSession, image: Image.Image) -> NDArray[np.float32]:
    """Return C×H×W logits, at the upright image's own size."""
    about = session.get_modelmeta().custom_metadata_map
    pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))  # RGB, and not OpenCV's BGR
    own, size = np.array(pixels.shape[:2]), np.array(json.loads(about["size"]))

    # The window is the part of the image, or of the image with mirrored margins, that gets the network's size.
    window = own
    if about["resize"] == "pad":
        window = np.maximum(((own / size).max() * size).astype(int), own)
    elif about["resize"] == "crop":
        size = np.floor((size / own).max() * own + 0.5).astype(int)
    elif about["resize"] == "tile":
        size = own
    top, left = before = (window - own) // 2
    pixels = np.pad(pixels, [*zip(before, window - own - before, strict=True), (0, 0)], "reflect")

    # Pillow's filter averages when it shrinks. OpenCV's INTER_LINEAR does not.
    levels = np.asarray(Image.fromarray(pixels).resize(tuple(size[::-1]), Image.Resampling.BILINEAR)) / 255
    normalised = (levels - json.loads(about["mean"])) / json.loads(about["deviation"])
    logits = session.run(None, {"images": normalised.transpose(2, 0, 1)[None].astype(np.float32)})[0][0]

    enlarged = [Image.fromarray(plane).resize(tuple(window[::-1]), Image.Resampling.BILINEAR) for plane in logits]
    return np.stack(enlarged)[:, top : top + own[0], left : left + own[1]]


if __name__ == "__main__":
    graph, photo, out = sys.argv[1:]
    mask = logits_of(onnxruntime.InferenceSession(graph), Image.open(photo)).argmax(axis=0)
    Image.fromarray(mask.astype(np.uint8)).save(out)
