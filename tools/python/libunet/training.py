"""Training, in fresh processes."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterable, Mapping

from . import _options
from ._job import Job, Metric
from ._options import Value
from ._progress import notebook_display
from .run import Run

Metrics = str | Metric | Mapping[str, Metric]


def train(
    data: str | os.PathLike[str] | None = None, *, metrics: Metrics | Iterable[Metrics] | None = None, **options: Value
) -> Run:
    """Run unet_train on the folder `data`, and show its progress. A notebook then shows the report.

    A metric is a name, or a function of the confusion matrix over all ranks, whose rows are the true classes. Such a
    function goes by its own name, or by its key in a dict. Lower is better if that has "loss" or "error" in it.

    Interrupting it saves a checkpoint, stops the ranks and raises Interrupted. A failure raises InputError or Error.

    Every option of unet_train is a keyword. Lists stand for values between commas, a tuple for HxW or DxHxW, and a
    slice for a spread of rates:
    """
    columns = _columns(metrics) if metrics is not None else {}
    command = _options.command_line(data, {**options, "metrics": None if metrics is None else list(columns)})
    job = Job(command, {name: function for name, function in columns.items() if function})
    job.follow()
    run = Run(job.folder, "\n".join(job.results))
    if (display := notebook_display()) and job.folder:
        display(run.report)
    return run


def _columns(metrics: Metrics | Iterable[Metrics]) -> dict[str, Metric | None]:
    """Each metric's name, with its function if it is Python's."""
    found: list[tuple[str, Metric | None]] = []
    if isinstance(metrics, str):
        found += [(name.strip(), None) for name in metrics.split(",")]
    elif isinstance(metrics, Mapping):
        found += metrics.items()
    elif callable(metrics):
        found.append((getattr(metrics, "__name__", ""), metrics))
    else:
        found += [pair for one in metrics for pair in _columns(one).items()]

    names = [name for name, _ in found]
    for name, function in found:
        if function is not None and not (callable(function) and name.isidentifier()):
            raise TypeError(f"a metric needs a function and a plain name, as in {{'score': function}}; not {name!r}")
        if names.count(name) > 1 or name in ("epoch", "train_loss", "valid_loss", "seconds", "images_per_second"):
            raise ValueError(f"two columns would be named {name!r}")
    return dict(found)


train.__doc__ = f"{inspect.getdoc(train)}\n\n{_options.manual()}"
train.__signature__ = _options.signature(inspect.signature(train))  # type: ignore[attr-defined]
