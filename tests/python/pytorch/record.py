"""Train each case with fastai, and store what test_pytorch.py holds libunet to. From the project's root:

tests/peers/python tests/python/pytorch/record.py [CASE ...]
"""

import sys
import tempfile
from pathlib import Path

import cases
import fastai.vision.all as fa
import numpy as np
import segmentation_models_pytorch as smp
import torch
from torch import nn
from torchvision.models.resnet import BasicBlock

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "peers"))
from references import SameDropout, class_loss  # noqa: E402


def tiny(**_):
    """libunet's narrow ResNet, of torchvision's blocks. fastai cuts it at the last pool."""

    def stage(before, width, stride):
        shortcut = nn.Sequential(nn.Conv2d(before, width, 1, stride, bias=False), nn.BatchNorm2d(width))
        return nn.Sequential(BasicBlock(before, width, stride, shortcut if stride > 1 else None))

    stem = [nn.Conv2d(3, 16, 7, 2, 3, bias=False), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    stages = [stage(16, 16, 1), stage(16, 32, 2), stage(32, 64, 2), stage(64, 64, 2)]
    return nn.Sequential(*stem, *stages, nn.AdaptiveAvgPool2d(1))


def halves_and_decoder(model):
    """libunet's groups: the encoder down to 1/8 of the resolution, the rest of it, and the decoder."""
    late = ("stages_2", "stages_3", "blocks.3", "blocks.4", "blocks.5", "blocks.6")
    named = list(model.encoder.model.named_parameters())
    halves = [[value for name, value in named if name.startswith(late) == second] for second in (False, True)]
    return [*halves, [*model.decoder.parameters(), *model.segmentation_head.parameters()]]


def layers_of(path):
    masks = [np.array(fa.Image.open(path.parents[1] / "layers" / name / path.name)) for name in cases.CLASSES]
    return torch.from_numpy(np.stack(masks)).float()


def multilabel_loss(kind):
    def loss(logits, truth):
        logits, p = logits.as_subclass(torch.Tensor), logits.as_subclass(torch.Tensor).sigmoid()
        dice = (2 * (p * truth).sum((2, 3)) + 1e-6) / ((p + truth).sum((2, 3)) + 1e-6)
        return nn.BCEWithLogitsLoss()(logits, truth) + (kind == "ce+dice") * (1 - dice.mean())

    return loss


def make_learner(case, root):
    classes = cases.CLASSES
    target = {"segment": fa.MaskBlock(classes), "restore": fa.ImageBlock, "classify": fa.CategoryBlock(classes)}
    label, file = lambda p: classes[int(p.stem) % len(classes)], lambda p: p.parents[1] / "targets" / p.name
    target["multilabel"] = fa.TransformBlock
    loaders = fa.DataBlock(
        blocks=(fa.ImageBlock, target[case.task]),
        get_y={"classify": label, "multilabel": layers_of}.get(case.task, file),
        splitter=fa.GrandparentSplitter(),
        batch_tfms=fa.Normalize.from_stats(*fa.imagenet_stats, cuda=False),
    ).dataloaders(sorted(root.glob("*/images/*.png")), bs=cases.BATCH, shuffle=False, num_workers=0, device="cpu")
    if case.decoder == "smp":
        model = smp.Unet(f"tu-{case.arch}", encoder_weights=None, classes=len(classes))
        return fa.Learner(loaders, model, class_loss(case.loss), splitter=halves_and_decoder)
    common = {
        "arch": tiny if case.arch == "tiny" else getattr(fa, case.arch),
        "pretrained": False,
        "n_out": 3 if case.task == "restore" else len(classes),
        "loss_func": fa.MSELossFlat() if case.loss == "mse" else class_loss(case.loss),
    }
    if case.task == "multilabel":
        common["loss_func"] = multilabel_loss(case.loss)
    if case.task != "classify":
        norm = getattr(fa.NormType, case.norm.title(), None)
        return fa.unet_learner(loaders, blur=case.blur, self_attention=case.attention, norm_type=norm, **common)
    learn, steps = fa.vision_learner(loaders, **common), cases.TRAIN // cases.BATCH
    learn.model[1][3], learn.model[1][7] = SameDropout(0.25, 0, steps), SameDropout(0.5, 1, steps)
    return learn


def floats_of(model):
    return {name: value for name, value in model.state_dict().items() if value.is_floating_point()}


def record(case, root):
    cases.write_data(case, root)
    learn = make_learner(case, root).remove_cb(fa.ProgressCallback)
    for name, value in floats_of(learn.model).items():
        value.copy_(torch.from_numpy(cases.first_values(name, tuple(value.shape))))
    with torch.no_grad():
        logits = learn.model.eval()(next(iter(learn.dls.valid))[0].as_subclass(torch.Tensor))[0].numpy()

    losses, history = [], []

    def after_epoch(_):
        history.append([np.mean(losses[-(cases.TRAIN // cases.BATCH) :]), learn.final_record[1]])

    log = fa.Callback(after_step=lambda _: losses.append(learn.loss.item()), after_epoch=after_epoch)
    log.order = fa.Recorder.order + 1
    fit = {"one-cycle": learn.fit_one_cycle, "fine-tune": learn.fine_tune, "constant": learn.fit}[case.schedule]
    with learn.no_logging():
        fit(2, cases.RATE, wd=cases.DECAY, cbs=[log] + [fa.GradientClip(case.clip)] * (case.clip > 0))
    state = {name: value.numpy() for name, value in floats_of(learn.model).items()}
    return {
        "logits": cases.thinned(logits[:, None, None] if logits.ndim == 1 else logits),
        "history": np.array(history),
        "moves": cases.moves(state).astype(np.float32),
    }


if __name__ == "__main__":
    for title in sys.argv[1:] or cases.CASES:
        with tempfile.TemporaryDirectory() as folder:
            np.savez_compressed(HERE / f"{title}.npz", **record(cases.CASES[title], Path(folder)))
