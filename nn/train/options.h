#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/context.h"
#include "data/augmentation.h"
#include "data/dataset.h"
#include "nn/optim/schedule.h"

namespace unet {

/// What a user may ask of a run. tools/train_options.cpp says what each means.
struct TrainOptions {
  data::DataOptions data;
  uint64_t seed = 42;
  std::optional<data::Changes> changes;
  int64_t batch_size = 16;
  int64_t steps_per_epoch = 0;
  bool shuffle = true;

  std::string architecture = "resnet34";
  std::string pretrained = "auto";
  std::filesystem::path init;

  std::optional<ScheduleKind> schedule_kind;  ///< Replaces schedule.kind.
  ScheduleOptions schedule;
  std::optional<std::vector<double>> class_weights;  ///< Empty: from the pixel counts.
  std::vector<std::string> metrics{"accuracy", "dice", "jaccard"};

  /// Empty: the validation loss, or without a validation set the training loss.
  std::string monitor;
  int64_t patience = 0;
  double min_delta = 0;

  std::optional<Precision> precision;
  bool sync_batch_norm = false;
  int64_t memory_limit = 0;
  int threads = 0;

  std::filesystem::path out;
  bool resume = false;
  int64_t checkpoint_every = 0;
  double time_limit_seconds = 0;
  bool dry_run = false;
};

}  // namespace unet
