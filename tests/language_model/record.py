"""Train three small cases with fastai, and store in fastai/ what training_test.cpp holds libunet to.

tests/peers/python tests/language_model/record.py
"""

import dataclasses
import sys
from pathlib import Path

import fastai.text.all as fa
import numpy as np
import torch
from safetensors.torch import save_file

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent / "peers"), str(HERE.parents[1] / "bench")]
import awd_lstm  # noqa: E402
from same_masks import same_masks  # noqa: E402

# No width is a multiple of 8, each epoch ends in a short batch, and the decay is large enough to show.
PLAIN = awd_lstm.Settings(6, 10, batch_size=5, seq_len=7, drop_mult=0, lr=4e-3, wd=0.3, epochs=2)
CASES = {
    "plain": (PLAIN, range(12)),
    "dropout": (dataclasses.replace(PLAIN, drop_mult=2), range(12)),
    "fine-tune": (dataclasses.replace(PLAIN, freeze_epochs=1, epochs=1, lr=2e-2), range(5, 24)),
}


def save(learn, folder):
    folder.mkdir(parents=True, exist_ok=True)
    save_file({name: value.clone() for name, value in learn.model.state_dict().items()}, folder / "model.safetensors")
    (folder / "vocab.txt").write_text("".join(token + "\n" for token in learn.dls.vocab))


def write_text(folder, numbers):
    """xxpad is among the words, since its row must get no gradient from look-ups."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.RandomState(len(numbers))
    for name, count in (("train", 123), ("valid", 53)):
        words = random.choice(["xxpad", *(f"w{number}" for number in numbers)], count)
        (folder / f"{name}.txt").write_text(" ".join([*words, "rare"]) + "\n")


def main():
    start = None
    for name, (settings, numbers) in CASES.items():
        folder = HERE / "fastai" / name
        write_text(folder, numbers)
        torch.manual_seed(0)
        learn = awd_lstm.make_learner(folder, settings)
        if start is None:
            # Larger than fastai's own, so that the gates leave their linear range and the penalties matter.
            for parameter in learn.model.parameters():
                parameter.data.normal_(0, 0.5)
            save(learn, HERE / "fastai/start")
            start = {key: value.clone() for key, value in learn.model.state_dict().items()}, learn.dls.vocab
        same_vocab = start[1] == learn.dls.vocab
        learn.model.load_state_dict(
            start[0] if same_vocab else fa.match_embeds(dict(start[0]), start[1], learn.dls.vocab)
        )

        with same_masks(learn, seed=42):
            rows = awd_lstm.fit(learn, settings)
        save(learn, folder)
        lines = [f"{row['train_loss']:.9g},{row['valid_loss']:.9g}\n" for row in rows]
        (folder / "history.csv").write_text("train_loss,valid_loss\n" + "".join(lines))
        (folder / "options.txt").write_text(" ".join(settings.options()) + "\n")


if __name__ == "__main__":
    main()
