"""fastai's language model on a folder that `language_model train --tokens spaces` takes, for comparing the two."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import fastai.text.all as fa
import torch


@dataclass(frozen=True)
class Settings:
    """Each is an option of `language_model train`."""

    embedding: int = 400
    hidden: int = 1152
    layers: int = 3
    batch_size: int = 64
    seq_len: int = 72
    drop_mult: float = 1
    lr: float = 1e-3
    wd: float = 0.01
    epochs: int = 1
    freeze_epochs: int = 0

    def options(self) -> list[str]:
        pairs = [("--" + name.replace("_", "-"), str(value)) for name, value in asdict(self).items()]
        return ["--tokens", "spaces", *(word for pair in pairs for word in pair)]

    def sizes(self) -> dict[str, int]:
        return {"emb_sz": self.embedding, "n_hid": self.hidden, "n_layers": self.layers}


class History(fa.Callback):
    """Rows as in history.csv. fastai's own training loss is a running average, and not the epoch's mean."""

    def __init__(self) -> None:
        self.rows: list[dict[str, float]] = []

    def before_train(self) -> None:
        self.batch_losses: list[float] = []
        self.tokens, self.start = 0, time.perf_counter()

    def after_loss(self) -> None:
        if self.training:
            self.batch_losses.append(self.loss.item())
            self.tokens += self.y.numel()

    def after_train(self) -> None:
        self.rate = self.tokens / (time.perf_counter() - self.start)

    def after_validate(self) -> None:
        train_loss = sum(self.batch_losses) / len(self.batch_losses)
        valid_loss = float(self.recorder.loss.value)
        self.rows.append({"train_loss": train_loss, "valid_loss": valid_loss, "tokens_per_second": self.rate})


def make_learner(text: Path, settings: Settings) -> Any:
    parts = [(text / f"{name}.txt").read_text().split() for name in ("train", "valid")]
    vocab = fa.make_vocab(Counter(parts[0]))
    ids = {token: index for index, token in enumerate(vocab)}
    documents = [torch.tensor([ids.get(token, 0) for token in part]) for part in parts]
    loaders = [fa.LMDataLoader([one], bs=settings.batch_size, seq_len=settings.seq_len) for one in documents]
    data = fa.DataLoaders(*loaders, device="cpu")
    data.vocab = vocab
    config = fa.awd_lstm_lm_config | settings.sizes()
    return fa.language_model_learner(
        data, fa.AWD_LSTM, config, settings.drop_mult, pretrained=False, wd=settings.wd, cbs=[History()]
    )


def fit(learn: Any, settings: Settings) -> list[dict[str, float]]:
    with learn.no_bar(), learn.no_logging():
        if settings.freeze_epochs:
            learn.fine_tune(settings.epochs, settings.lr, settings.freeze_epochs)
        else:
            learn.unfreeze()
            learn.fit_one_cycle(settings.epochs, settings.lr)
    rows: list[dict[str, float]] = learn.history.rows
    return rows
