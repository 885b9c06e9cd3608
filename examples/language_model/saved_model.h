// A model's files, under fastai's names.
#pragma once

#include <unet/train.h>

#include <filesystem>
#include <optional>

#include "awd_lstm.h"
#include "tokenizer.h"
#include "vocab.h"

namespace lm {

/// Writes model.safetensors, encoder.safetensors and vocab.txt.
void save_model(const std::filesystem::path& folder, const unet::ParameterStore& store,
                const Vocab& vocab, Tokens tokens);

struct SavedModel {
  /// A run's folder; or a safetensors or .pth file of fastai's whole model, with the vocab.txt
  /// beside it if there is one. Throws InputError if the two do not belong together.
  explicit SavedModel(const std::filesystem::path& path);

  /// The weights for another vocabulary, as by fastai's match_embeds: a new token gets the mean of
  /// all rows. With no vocabulary of its own, it must have as many rows as that has tokens.
  unet::StateDict weights_for(const Vocab& other) const;

  unet::StateDict weights;  ///< As an AwdLstm has them: the tied weight once.
  Sizes sizes;
  std::optional<Vocab> vocab;
  std::optional<Tokens> tokens;
};

}  // namespace lm
