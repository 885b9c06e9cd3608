"""Train the AWD-LSTM with libunet and with fastai, on the same text and cores, and compare speed and perplexity.

    tests/peers/python bench/language_model.py speed WIKITEXT
    tests/peers/python bench/language_model.py perplexity WIKITEXT

WIKITEXT is word_language_model/data/wikitext-2 of github.com/pytorch/examples. Both train on the start of its
test.txt, and validate on the start of valid.txt. They take turns in fresh processes, from the same weights, with a
new seed each round. For perplexity fastai also gets the same dropout masks, since in so short a run other masks move
its own result by a tenth. --own-masks shows that.
"""

from __future__ import annotations

import argparse
import contextlib
import csv
import dataclasses
import json
import math
import os
import resource
import statistics
import sys
import tempfile
from pathlib import Path

import awd_lstm
import torch
from measure import BIN, run_measured
from safetensors.torch import load_file

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/peers"))
from same_masks import same_masks  # noqa: E402

# Settings, and the tokens to train and to validate on. For speed, the text is a whole number of batches.
PARTS = {
    "speed": (awd_lstm.Settings(), 4 * 64 * 72 + 1, 65),
    "perplexity": (awd_lstm.Settings(128, 256, batch_size=32, seq_len=36, lr=1e-2, epochs=3), 100_000, 30_000),
}


def cpu_seconds(who: int) -> float:
    usage = resource.getrusage(who)
    return usage.ru_utime + usage.ru_stime


def train_fastai(text: Path, settings: awd_lstm.Settings, seed: int, threads: int, own_masks: bool) -> dict[str, float]:
    torch.set_num_threads(threads)
    torch.manual_seed(seed)
    learn = awd_lstm.make_learner(text, settings)
    learn.model.load_state_dict(load_file(text / f"start-{seed}/model.safetensors"))
    before = cpu_seconds(resource.RUSAGE_SELF)
    with contextlib.nullcontext() if own_masks else same_masks(learn, seed):
        row = awd_lstm.fit(learn, settings)[-1]
    return row | {"cpu_seconds": cpu_seconds(resource.RUSAGE_SELF) - before}


def train_libunet(tools: Path, text: Path, settings: awd_lstm.Settings, seed: int, threads: int) -> dict[str, float]:
    """Its CPU time is the whole process's, with reading and saving. fastai's is only that of fitting."""
    command = [tools / "language_model", "train", text, *settings.options(), "--devices", "cpu", "--seed", seed]
    run_measured([*command, "--epochs", 0, "--out", text / f"start-{seed}"])
    before = cpu_seconds(resource.RUSAGE_CHILDREN)
    out = text / f"run-{seed}"
    run_measured([*command, "--threads", threads, "--out", out])
    with open(out / "history.csv", newline="") as file:
        row = {name: float(value) for name, value in list(csv.DictReader(file))[-1].items()}
    return row | {"cpu_seconds": cpu_seconds(resource.RUSAGE_CHILDREN) - before}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("wikitext", type=Path)
    parser.add_argument("--bin", type=Path, default=BIN)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="one for each round")
    parser.add_argument("--own-masks", action="store_true", help="fastai draws its own, as it always does for speed")
    parser.add_argument("--epochs", type=int, help="in place of the part's own; the speed is the last one's")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--fastai-seed", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    settings, *lengths = PARTS[options.part]
    settings = dataclasses.replace(settings, epochs=options.epochs or settings.epochs)
    if options.fastai_seed is not None:
        own_masks = options.own_masks or options.part == "speed"
        print(json.dumps(train_fastai(options.wikitext, settings, options.fastai_seed, options.threads, own_masks)))
        return

    rounds = []
    with tempfile.TemporaryDirectory() as folder:
        for name, source, length in zip(("train", "valid"), ("test", "valid"), lengths, strict=True):
            words = (options.wikitext / f"{source}.txt").read_text().split()
            Path(folder, f"{name}.txt").write_text(" ".join(words[:length]))
        for seed in options.seeds:
            ours = train_libunet(options.bin, Path(folder), settings, seed, options.threads)
            same = ["--epochs", settings.epochs, "--threads", options.threads, "--fastai-seed", seed]
            same += ["--own-masks"] * options.own_masks
            output, _ = run_measured([sys.executable, __file__, options.part, folder, *same])
            rounds.append((ours, json.loads(output.splitlines()[-1])))
            for name, row in zip(("libunet", "fastai"), rounds[-1], strict=True):
                print(
                    f"{name:8} perplexity {math.exp(row['valid_loss']):7.2f}, {row['tokens_per_second']:6.0f} tokens/s,"
                    f" {row['cpu_seconds']:5.1f} s of CPU time; load {os.getloadavg()[0]:.1f}",
                    flush=True,
                )
    for label, key in (("tokens a second", "tokens_per_second"), ("CPU time", "cpu_seconds")):
        print(f"libunet over fastai, {label}: {statistics.median(a[key] / b[key] for a, b in rounds):.2f}")
    gap = statistics.mean(a["valid_loss"] - b["valid_loss"] for a, b in rounds)
    print(f"libunet over fastai, perplexity: {math.exp(gap):.3f}")


if __name__ == "__main__":
    main()
