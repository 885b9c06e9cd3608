#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/context.h"
#include "data/dataset.h"
#include "data/load/augmentation.h"
#include "data/patches/patch_augmentation.h"
#include "nn/losses/loss.h"
#include "nn/models/decoder_options.h"
#include "nn/optim/schedule.h"
#include "nn/optim/stepper.h"
#include "nn/train/recipe.h"

namespace unet {

/// What the ranks divide: a batch's images, or each image's rows.
enum class Parallel : uint8_t { kData, kSpatial };
template <>
inline constexpr std::array kNames<Parallel>{"data", "spatial"};

enum class OptimizerKind : uint8_t { kAdam, kSgd };
template <>
inline constexpr std::array kNames<OptimizerKind>{"adam", "sgd"};

Optimizer::Factory optimizer_of(OptimizerKind kind);

/// What only a run on volumes has.
struct VolumeOptions {
  std::string configuration;  ///< Empty: that of `earlier`, or else 3d_fullres.
  std::vector<int64_t> size;  ///< Of a patch: N, H and W, or D, H and W. Empty: the plans'.
  std::optional<data::PatchAugmentations> augmentations;
  bool splits_by_share = false;  ///< The user has asked for DataOptions::valid_share.
  /// Of the model that is fine-tuned.
  std::shared_ptr<const VolumePlans> earlier;
};

/// What a user may ask of a run. tools/train/train_options.cpp says what each means.
struct TrainOptions {
  Recipe recipe;
  data::DataOptions data;
  uint64_t seed = 42;
  std::optional<data::AugmentationSet> augmentations;
  int64_t batch_size = 16;  ///< For volumes, 0 is the plans'.
  int64_t steps_per_epoch = 0;
  bool shuffle = true;

  std::string architecture = "resnet34";
  std::string pretrained = "auto";
  std::filesystem::path init;
  DecoderOptions decoder;

  std::optional<ScheduleKind> schedule_kind;  ///< Replaces schedule.kind.
  ScheduleOptions schedule;
  std::optional<std::vector<double>> class_weights;  ///< Empty: from the pixel counts.
  std::optional<LossKind> loss;
  std::string feature_weights;  ///< Empty: the hub's.
  StepOptions step;
  std::optional<std::vector<std::string>> metrics;

  /// Empty: foreground_dice if that is a metric, or else the validation loss, or without a
  /// validation set the training loss.
  std::string monitor;
  int64_t patience = 0;
  double min_delta = 0;

  std::optional<Precision> precision;
  bool sync_batch_norm = false;
  Parallel parallel = Parallel::kData;
  int64_t memory_limit = 0;
  StrategyRequest strategy;
  int threads = 0;
  bool autotune = false;
  bool profile = false;

  std::filesystem::path out;
  bool resume = false;
  int64_t checkpoint_every = 0;
  double time_limit_seconds = 0;
  bool dry_run = false;
  bool lr_find = false;

  OptimizerKind optimizer = OptimizerKind::kAdam;
  bool volumes = false;  ///< The data is volumes, and not images.
  VolumeOptions volume;

  /// For a program's own network, it has only the name.
  Architecture encoder() const;
  /// Those of the history besides the two losses: the metrics, and then the loss's parts.
  std::vector<std::string> columns() const;
  /// The network, as far as that is known without the data.
  Network::Options network() const;
};

/// The options with every default filled in that depends neither on the device nor on the data.
/// Throws InputError, with the reason, if some make no sense together.
TrainOptions with_defaults(TrainOptions options, int ranks);

/// Throws InputError if images of that size are too small for the network or the loss, or to be
/// divided over the ranks.
void check_size(const TrainOptions& options, Extent size, int ranks, const ModelTraits& traits);

/// The shortest image that gives each rank some rows.
int64_t min_height_to_split(int ranks, const ModelTraits& traits, LossKind loss);

}  // namespace unet
