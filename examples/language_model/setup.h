#pragma once

#include <unet/train.h>

#include <map>
#include <optional>
#include <string>

#include "commands.h"
#include "corpus.h"
#include "saved_model.h"

namespace lm {

/// What follows from the options and the files. Every rank reads them by itself.
struct Setup {
  /// Throws InputError if they do not make a run.
  explicit Setup(const TrainOptions& options);

  /// Tells the user what was found, and what may be a mistake.
  void describe(const unet::Rank& rank) const;

  std::optional<SavedModel> init;
  Sizes sizes;
  Tokens tokens;
  Corpus train, valid;
  Vocab vocab;
  /// All that a run's result depends on, and so must be the same on each rank and when it resumes.
  std::map<std::string, std::string> settings;
};

}  // namespace lm
