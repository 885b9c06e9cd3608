"""What fastai has no ready form of, in PyTorch: the losses as libunet defines them, and its dropout's draws."""

import fastai.vision.all as fa
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn


def class_loss(name, weights=None, ignore=None):
    """fastai's own loss where it has these options, scaled as docs/training.md says."""
    weight = None if weights is None else torch.tensor(weights)
    ignore_index = -100 if ignore is None else ignore

    def ce(logits, target):
        return F.cross_entropy(logits, target, weight, ignore_index=ignore_index)

    def focal(logits, target):
        if weight is None and ignore is None:
            return fa.FocalLoss()(logits, target)
        counts = (target != ignore_index) * (1.0 if weight is None else weight[target])
        return (fa.FocalLoss(reduction="none")(logits, target) * counts).sum() / counts.sum()

    def dice(logits, target):
        images, classes = logits.shape[:2]
        if weight is None and ignore is None:
            return fa.DiceLoss()(logits, target) / (images * classes)
        counted = (target != ignore_index)[:, None]
        p, y = logits.softmax(1) * counted, F.one_hot(target, classes).movedim(-1, 1) * counted
        losses = 1 - (2 * (p * y).sum((2, 3)) + 1e-6) / ((p + y).sum((2, 3)) + 1e-6)
        shares = (torch.arange(classes) != ignore_index) * (1.0 if weight is None else weight)
        return (losses.mean(0) * shares).sum() / shares.sum()

    terms = [{"ce": ce, "focal": focal, "dice": dice}[part] for part in name.split("+")]
    return lambda x, y: sum(term(x.as_subclass(torch.Tensor), y.as_subclass(torch.Tensor)) for term in terms)


def feature_loss(features, output, target):
    total = F.l1_loss(output, target)
    for layers, weight in ((features[:23], 5), (features[23:33], 15), (features[33:43], 2)):
        output, target = layers(output), layers(target)
        grams = [x.flatten(2) @ x.flatten(2).mT / x[0].numel() for x in (output, target)]
        total = total + weight * F.l1_loss(output, target) + 5000 * weight**2 * F.l1_loss(*grams)
    return total


def philox_words(key, *counter):
    """Philox4x32-10, for arrays of counters."""
    low = np.uint64(0xFFFFFFFF)
    words = np.broadcast_arrays(*(np.asarray(word, np.uint64) for word in counter))
    keys = [key & 0xFFFFFFFF, key >> 32]
    for _ in range(10):
        a, b = words[0] * np.uint64(0xD2511F53), words[2] * np.uint64(0xCD9E8D57)
        words = [b >> 32 ^ words[1] ^ np.uint64(keys[0]), b & low, a >> 32 ^ words[3] ^ np.uint64(keys[1]), a & low]
        keys = [(keys[0] + 0x9E3779B9) & 0xFFFFFFFF, (keys[1] + 0xBB67AE85) & 0xFFFFFFFF]
    return words


def philox(key, index, domain):
    """core/random.h, for an array of indices."""
    index = np.asarray(index, np.uint64)
    words = philox_words(key, index & np.uint64(0xFFFFFFFF), index >> 32, domain, 0)
    return words[1] << 32 | words[0]


def fork(key, *labels):
    for label in labels:
        for number in [len(label), *label.encode()] if isinstance(label, str) else [label]:
            key = int(philox(key, number, 1))
    return key


class SameDropout(nn.Module):
    """Drops what unet_train does with its default seed, in epochs of so many steps."""

    def __init__(self, chance, layer, steps):
        super().__init__()
        self.chance, self.layer, self.steps, self.calls = chance, layer, steps, 0

    def forward(self, x):
        if not self.training:
            return x
        epoch, step = divmod(self.calls, self.steps)
        self.calls += 1
        seeds = [int(philox(fork(42, "items", epoch, step, place, "luck"), 0, 0)) for place in range(len(x))]
        draws = np.stack([(philox(fork(seed, self.layer), range(x.shape[1]), 0) >> 11) * 2.0**-53 for seed in seeds])
        return x * torch.from_numpy(draws >= self.chance) / (1 - self.chance)
