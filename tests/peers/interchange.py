"""Check that weights pass between fastai and the tools in both directions, through fastai's own files."""

import argparse
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import fastai.vision.all as fa
import numpy as np
import safetensors.torch
import torch


def tool(args, name, *words, status=0):
    done = subprocess.run([args.bin / name, *map(str, words)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr


def mask_of(path):
    return path.parents[1] / "masks" / path.name


def check_logits(args, about, model, network, loaders, root):
    path, out = loaders.valid.items[0], root / about
    tool(args, "unet_predict", model, path, "--logits", "--out", out)
    with torch.no_grad():
        want = network.eval()(loaders.valid.one_batch()[0].as_subclass(torch.Tensor))[0].numpy()
    error = np.abs(np.load(out / f"{path.stem}.npy") - want).max() / np.abs(want).max()
    print(f"{about}: logits within {error:.1e}")
    assert error < 1e-4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        data = root / "data"
        tool(args, "unet_shapes", data, "--count", 20, "--size", "56x72")
        codes = (data / "codes.txt").read_text().split()
        loaders = fa.SegmentationDataLoaders.from_label_func(
            data, sorted(data.glob("images/*")), mask_of, codes=codes, bs=4, num_workers=0, seed=0, device="cpu",
            batch_tfms=fa.Normalize.from_stats(*fa.imagenet_stats, cuda=False),
        )  # fmt: skip
        learn = fa.unet_learner(loaders, fa.resnet18, pretrained=False, blur=True, self_attention=True, path=root)
        with learn.no_bar(), learn.no_logging():
            learn.fine_tune(1)
        network = learn.model
        learn.export(root / "export.pkl")
        learn.model = torch.nn.DataParallel(torch.nn.DataParallel(network))
        saved = learn.save("wrapped")
        assert all(key.startswith("module.") for key in torch.load(saved, weights_only=False)["model"])

        described = ["--codes", data / "codes.txt", "--size", "56x72", "--blur"]
        tool(args, "unet_export", saved, "--model", root / "made", *described)
        check_logits(args, "learn.save", root / "made", network, loaders, root)

        line = tool(args, "unet_export", root / "export.pkl", "--model", root / "made", *described, status=2)
        line = line[line.index("python -c") :].replace("python", sys.executable, 1)
        # The pickle names this file's mask_of, as a user's names theirs.
        subprocess.run(line.replace("import sys,", "mask_of = None; import sys,"), shell=True, check=True, cwd=root)
        start = ["--arch", "resnet18", "--epochs", 0, "--freeze-epochs", 0]
        tool(
            args,
            "unet_train",
            data,
            *start,
            "--blur",
            "--self-attention",
            "--init",
            root / "weights.pth",
            "--out",
            root / "a",
        )
        check_logits(args, "learn.export", root / "a", network, loaders, root)

        torch.save(torch.compile(fa.resnet18()).state_dict(), root / "encoder.pth")
        tool(
            args,
            "unet_train",
            data,
            *start,
            "--blur",
            "--self-attention",
            "--pretrained",
            root / "encoder.pth",
            "--out",
            root / "b",
        )
        network.load_state_dict(safetensors.torch.load_file(root / "b/model.safetensors"))
        assert torch.equal(network[0][0].weight, torch.load(root / "encoder.pth")["_orig_mod.conv1.weight"])
        check_logits(args, "back into fastai", root / "b", network, loaders, root)


if __name__ == "__main__":
    main()
