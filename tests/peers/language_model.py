"""Check the language model's files and tokens against fastai itself.

tests/peers/python tests/peers/language_model.py [--bin build/bin]
"""

import argparse
import os
import random
import re
import subprocess
import tempfile
from pathlib import Path

import fastai.text.all as fa
import torch
from safetensors.torch import load_file

ROOT = Path(__file__).resolve().parents[2]
PIECES = [
    *("no", "no", "No", "NO", "I", "McCoy", "A1", "DON'T", "it's", "Élan", "ÉTÉ", "a", "aaa", "_", "3.5", "1000"),
    *(" ", " ", " ", " ", "  ", "\n", "\t", "\xa0", " no no", ".", "...", "!", "/", "#", "\\", "-", '\\"', "\\n"),
    *("&amp;", "&lt;", "&eacute;", "&#150;", "&#x41;", "#39;", "&nbsp;", "<br />", "<unk>", " @-@ ", " @.@ "),
]


def tool(program, *words):
    return subprocess.run([program, *map(str, words)], check=True, stdout=subprocess.PIPE, text=True).stdout


def check_rules(program):
    """Whatever splits the words, the characters and the spaces that fastai's rules leave must be there."""
    dice = random.Random(0)
    texts = ["".join(dice.choices(PIECES, k=300)) for _ in range(100)]
    for text in [*texts, *(page.read_text() for page in sorted(ROOT.glob("docs/*.md")))]:
        Path("document").write_text(text)
        ours = [token for token in tool(program, "tokenize", "document").split() if token not in ("\\n", "\\n\\n")]
        pieces = iter(ours)
        for want in fa.compose(*fa.defaults.text_proc_rules)(text).split():
            got = ""
            while len(got) < len(want):
                got += next(pieces)
            assert got == want, (got, want, text)
        assert next(pieces, None) is None
    print("fastai's rules give the same text")


def check_loading(program):
    """Runs the lines that the manual shows, on a model of fastai's sizes."""
    Path("text").mkdir()
    for part, page in (("train", "training.md"), ("valid", "classify.md")):
        Path(f"text/{part}.txt").write_text((ROOT / "docs" / page).read_text()[:3000])
    tool(program, "train", "text", "--out", "run", "--epochs", 1, "--batch-size", 8, "--devices", "cpu,cpu")

    for index, name in enumerate(f"reviews/{part}/{label}" for part in ("train", "test") for label in ("neg", "pos")):
        Path(name).mkdir(parents=True)
        for number in range(64):
            Path(name, f"{number}.txt").write_text(f"The run is {index} of {number}.")
    names = {}
    for lines in re.findall(r"```python\n(.*?)```", (ROOT / "docs/language-model.md").read_text(), re.DOTALL):
        exec(lines, names)
    for module, file in ((names["model"], "model"), (names["learn"].model[0].module, "encoder")):
        saved = load_file(f"run/{file}.safetensors")
        assert list(saved) == list(module.state_dict()), "load_pretrained goes by the order"
        assert all(torch.equal(value, saved[name]) for name, value in module.state_dict().items())
    names["learn"].predict("The run")

    Path("back").mkdir()
    torch.save({"model": names["model"].state_dict()}, "back/lm.pth")
    Path("back/vocab.txt").write_text(Path("run/vocab.txt").read_text())
    prompt = ["--prompt", "The run", "--words", 5]
    assert tool(program, "generate", "back/lm.pth", *prompt) == tool(program, "generate", "run", *prompt)
    print("fastai loads the model, and its classifier the encoder, strictly; its .pth comes back")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=ROOT / "build/bin")
    program = parser.parse_args().bin.resolve() / "language_model"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        check_rules(program)
        check_loading(program)


if __name__ == "__main__":
    main()
