"""What training leaves."""

from __future__ import annotations

import csv
import html
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .errors import Error
from .model import Model


@dataclass(frozen=True)
class Report:
    """A run's page, which a notebook shows inline."""

    path: Path

    def _repr_html_(self) -> str:
        page = html.escape(self.path.read_text(encoding="utf-8"))
        # A frame keeps its styles apart from the notebook's.
        return f'<div><iframe sandbox srcdoc="{page}" style="width:100%;height:42em;border:0"></iframe></div>'


class Run:
    """A run's folder. `output` is what the tool printed as its results, which is all that a dry run has."""

    def __init__(self, folder: str | Path | None, output: str = "") -> None:
        self._folder = Path(folder).absolute() if folder else None
        self.output = output

    @property
    def folder(self) -> Path:
        if self._folder is None:
            raise Error("this run wrote nothing; see its output")
        return self._folder

    @property
    def history(self) -> list[dict[str, float]]:
        """The rows of history.csv, one an epoch. What was not measured is NaN."""
        with open(self.folder / "history.csv", newline="", encoding="utf-8") as file:
            return [{name: float(text or math.nan) for name, text in row.items()} for row in csv.DictReader(file)]

    @property
    def cases(self) -> dict[str, dict[str, float]]:
        """Of a run on volumes: for each validation case, its `dice` and a `dice:CLASS` for each class."""
        own = self.folder / "validation.csv"
        with open(self.folder / "out_of_fold.csv" if self.folds else own, newline="", encoding="utf-8") as file:
            rows = {row.pop("case"): row for row in csv.DictReader(file)}
        return {case: {name: float(text or math.nan) for name, text in row.items()} for case, row in rows.items()}

    @property
    def folds(self) -> list[Run]:
        """The runs of a cross-validation, each with its own history."""
        return [Run(folder) for folder in sorted(self.folder.glob("fold_*/"), key=lambda one: int(one.name[5:]))]

    @cached_property
    def model(self) -> Model:
        """The model after the last epoch, or the mean of the folds, loaded when it is first used."""
        return Model(self.folder)

    @cached_property
    def best(self) -> Model:
        """The model at the best value of `monitor`."""
        return Model(self.folder / "best.safetensors")

    @property
    def report(self) -> Report:
        page, sweep = self.folder / "report.html", self.folder / "lr_find.html"
        return Report(sweep if sweep.exists() and not page.exists() else page)

    def __repr__(self) -> str:
        return f"Run({str(self._folder)!r})" if self._folder else "Run(None)"
