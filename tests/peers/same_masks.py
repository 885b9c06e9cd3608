"""Gives the five dropouts of fastai's AWD-LSTM the masks that `language_model` draws."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import torch
from fastai.callback.core import Callback
from references import fork, philox, philox_words

WEIGHTS = 2**64 - 1


class SameMasks(Callback):
    """Both number the dropouts in the order of their use."""

    def __init__(self, seed):
        self.seed = seed

    def before_batch(self):
        self.key, self.draw = fork(self.seed, "epoch", self.epoch, "dropout", self.iter), 0

    def mask(self, places, pixels, channels, p):
        """[places, pixels, channels]. A place is a row of the batch, or WEIGHTS."""
        keys = philox(self.key, places, 0)[:, None, None]
        words = philox_words(keys, np.reshape(pixels, (-1, 1)), np.arange(0, channels, 8), 2, self.draw)
        draws = np.stack(words, -1).astype("<u4").view("<u2").reshape(len(places), len(pixels), -1)
        self.draw += 1
        return torch.from_numpy(draws[..., :channels] >= np.float32(p) * 65536) / (1 - p)

    def of_activations_or_rows(self, _, size, p):
        if len(size) == 2:
            return self.mask([WEIGHTS], range(size[0]), 1, p)[0]
        return self.mask(range(size[0]), [0], size[2], p)

    def of_weights(self, weight, p):
        rows, hidden = np.arange(len(weight)), weight.shape[1]
        padded = -(-hidden // 8) * 8
        return weight * self.mask([WEIGHTS], rows // hidden * padded + rows % hidden, hidden, p)[0]


@contextmanager
def same_masks(learn, seed):
    masks = SameMasks(seed)
    with (
        learn.added_cbs(masks),
        mock.patch("fastai.text.models.awdlstm.dropout_mask", masks.of_activations_or_rows),
        mock.patch("fastai.text.models.awdlstm.F.dropout", masks.of_weights),
    ):
        yield
