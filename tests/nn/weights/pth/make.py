"""Write the files here with PyTorch and fastai themselves: tests/peers/python tests/nn/weights/pth/make.py."""

from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch
from fastai.torch_core import TensorBase
from fastcore.foundation import L

here = Path(__file__).parent
grid = torch.arange(12.0).reshape(3, 4)
state = OrderedDict(
    [
        ("module._orig_mod.module.plain", grid),
        ("module.turned", grid.T[1:3]),
        ("inner._orig_mod.half", torch.nn.Parameter(grid[2].half())),
        ("subclass", TensorBase(grid[0].bfloat16())),
        ("count", torch.tensor(-7)),
    ]
)
saved = {"model": state, "opt": {"state": [{"step": 3, "on": grid > 1}], "hypers": L([{"lr": np.float64(0.1)}])}}
torch.save(saved, here / "zip.pth")
torch.save(saved, here / "protocol5.pth", pickle_protocol=5)
torch.save(saved, here / "legacy.pth", _use_new_zipfile_serialization=False)
torch.save(torch.nn.ReLU(), here / "module.pth")

numbers = torch.arange(10.0)
layers = {f"layer{i}.weight": numbers[i : i + 1] for i in range(10)}
torch.save({"generator": layers, "critic": dict(layers)}, here / "two.pth")
torch.save({"model": "unet", "mine": layers | {"a.mask": grid > 1, "a.empty": torch.empty(0)}}, here / "own-key.pth")
member = {f"model.{name}": value for name, value in layers.items()}
torch.save({"epoch": 1, "state_dict": member | {"loss.weight": grid[0]}}, here / "lightning.pth")
torch.serialization.set_crc32_options(False)
torch.save({"loss": torch.tensor(0.3), "model_state_dict": layers, "optimizer_state_dict": {}}, here / "tutorial.pth")
