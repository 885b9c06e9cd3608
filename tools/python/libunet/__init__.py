"""Train U-Nets on any number of GPUs, and predict with them. See docs/python.md."""

from . import _nvidia
from ._engine import version as __version__
from .errors import Error, InputError, Interrupted
from .model import Model
from .objects import Objects
from .run import Report, Run
from .training import train

__all__ = ["Error", "InputError", "Interrupted", "Model", "Objects", "Report", "Run", "__version__", "train"]

_nvidia.offer_wheels()
