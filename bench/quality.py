"""Measure what is learnt from CamVid: a folder with train/ and valid/, each with images/ and masks/, and codes.txt.

tests/peers/python bench/quality.py enlarge CAMVID RUN    # a model of --task restore against bicubic upscaling
tests/peers/python bench/quality.py classify CAMVID       # a fine-tuned classifier against fastai's
"""

from __future__ import annotations

import argparse
import csv
import json
import tempfile
from pathlib import Path

import numpy as np
from measure import BIN, run_measured
from PIL import Image

CROP = 48
CROPS = {"train": 200, "valid": 200}  # of each class
CROP_CLASSES = ["Sky", "Building", "Road", "Pavement", "Tree", "Car"]
EPOCHS = 2
BATCH = 32


def enlarge(tools: Path, camvid: Path, run: Path, folder: Path) -> None:
    from skimage.metrics import peak_signal_noise_ratio, structural_similarity

    scale = json.loads((run / "config.json").read_text())["run"]["scale"]
    targets = {path.stem: Image.open(path) for path in sorted((camvid / "valid/images").iterdir())}
    (folder / "low").mkdir()
    bicubic = {}
    for stem, target in targets.items():
        low = target.resize((target.width // scale, target.height // scale), Image.Resampling.BICUBIC)
        low.save(folder / f"low/{stem}.png")
        bicubic[stem] = low.resize(target.size, Image.Resampling.BICUBIC)
    run_measured([tools / "unet_predict", run, folder / "low", "--out", folder / "high"])
    restored = {stem: Image.open(folder / f"high/{stem}.png") for stem in targets}

    for name, images in (("bicubic", bicubic), ("libunet", restored)):
        pairs = [(np.asarray(targets[stem]), np.asarray(images[stem])) for stem in targets]
        psnr = np.mean([peak_signal_noise_ratio(*pair) for pair in pairs])
        ssim = np.mean([structural_similarity(*pair, channel_axis=2) for pair in pairs])
        print(f"{name}, by scikit-image: PSNR {psnr:.4f} dB, SSIM {ssim:.6f}", flush=True)
    pairs_in = ["--images", folder / "low", "--targets", camvid / "valid/images"]
    scores = json.loads(run_measured([tools / "unet_eval", run, *pairs_in, "--json"])[0].splitlines()[-1])
    print(f"libunet, by unet_eval:    PSNR {scores['psnr']:.4f} dB, SSIM {scores['ssim']:.6f}")


def write_crops(camvid: Path, folder: Path) -> None:
    """Squares of which one class fills at least 70%."""
    codes = (camvid / "codes.txt").read_text().split()
    random = np.random.default_rng(0)
    for part, count in CROPS.items():
        paths = sorted((camvid / part / "images").iterdir())
        masks = [np.asarray(Image.open(camvid / part / f"masks/{path.stem}.png")) for path in paths]
        for name in CROP_CLASSES:
            (folder / part / name).mkdir(parents=True)
            made = 0
            while made < count:
                index = random.integers(len(paths))
                top, left = (int(random.integers(side - CROP)) for side in masks[index].shape)
                if (masks[index][top : top + CROP, left : left + CROP] == codes.index(name)).mean() >= 0.7:
                    crop = Image.open(paths[index]).crop((left, top, left + CROP, top + CROP))
                    crop.save(folder / part / name / f"{made}.png")
                    made += 1


def classify(tools: Path, camvid: Path, folder: Path, seeds: int) -> None:
    import fastai.vision.all as fa
    from safetensors.torch import load_file

    write_crops(camvid, folder / "crops")
    train = [tools / "unet_train", "--arch", "resnet18"]
    weights = load_file(run_measured([*train, "--download-only"])[0].splitlines()[-1])

    def resnet18(**_: object) -> object:
        model = fa.resnet18()
        model.load_state_dict(weights)
        return model

    scores = []
    for seed in range(seeds):
        out = folder / str(seed)
        options = ["--task", "classify", "--epochs", EPOCHS, "--batch-size", BATCH, "--seed", seed, "--out", out]
        run_measured([*train, folder / "crops", *options])
        with open(out / "history.csv", newline="") as file:
            ours = float(list(csv.DictReader(file))[-1]["accuracy"])

        fa.set_seed(seed)
        changes = [*fa.aug_transforms(), fa.Normalize.from_stats(*fa.imagenet_stats, cuda=False)]
        loaders = fa.ImageDataLoaders.from_folder(folder / "crops", bs=BATCH, batch_tfms=changes, num_workers=0)
        split = fa.model_meta[fa.resnet18]["split"]
        learner = fa.vision_learner(loaders, resnet18, splitter=split, normalize=False, metrics=fa.accuracy)
        with learner.no_bar(), learner.no_logging():
            learner.fine_tune(EPOCHS)
        scores.append((ours, learner.final_record[-1]))
        print(f"seed {seed}: libunet {ours:.4f}, fastai {scores[-1][1]:.4f}", flush=True)
    print("the mean accuracy: libunet {:.4f}, fastai {:.4f}".format(*np.mean(scores, axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["enlarge", "classify"])
    parser.add_argument("camvid", type=Path)
    parser.add_argument("run", type=Path, nargs="?")
    parser.add_argument("--bin", type=Path, default=BIN, help="the tools' folder")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "classify":
            classify(options.bin, options.camvid, Path(folder), options.seeds)
        elif options.run:
            enlarge(options.bin, options.camvid, options.run, Path(folder))
        else:
            parser.error("enlarge needs a RUN")


if __name__ == "__main__":
    main()
