#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/context.h"
#include "core/image/class_list.h"
#include "core/image/decision.h"
#include "core/image/framing.h"
#include "core/image/image_format.h"
#include "core/image/label_options.h"
#include "core/image/normalization.h"
#include "core/random.h"
#include "nn/models/network.h"
#include "nn/weights/state.h"

namespace unet {

/// The latest version of docs/formats.md. Every earlier one is still read.
inline constexpr int kModelFormat = 4;

/// All that prediction needs besides the weights.
struct ModelInfo {
  std::string architecture;
  ClassList classes;
  Framing framing;
  Normalization normalization = Normalization::imagenet();
  Precision precision = Precision::kFp32;  ///< Of its training.
  ImageFormat image_format;
  MaskReading mask_reading;
  bool vertical_flips = false;  ///< It was trained on images that were turned over, too.
  /// The name_hash() of each item that was set aside for validation, in rising order; none if
  /// those had a folder of their own. Unknown in format 1.
  std::optional<std::vector<uint64_t>> validation_items;

  TaskKind task = TaskKind::kSegment;
  DecoderOptions decoder;
  /// The network gets its input enlarged so many times, and `framing` has the enlarged size.
  int64_t scale = 1;
  /// How its inputs were made, if they were made of the targets.
  std::optional<SetOf<Degradation>> degradations;

  LabelOptions labels;
  /// The checksum of each image that it, or a model that it was fine-tuned from, was trained on, in
  /// rising order. Earlier releases did not record them.
  std::vector<uint32_t> training_images;
  bool pools_parts = false;  ///< Its data had a fixed validation set, but was split anew.
  /// More than one: it is the mean of so many models, as a folder of folds is.
  int64_t members = 1;

  /// Not stored: only the program that defines it can supply it.
  std::shared_ptr<const OwnNetwork> own_network;

  /// Set if it segments volumes. The plans then say all of its input, its network and its output.
  std::shared_ptr<const VolumePlans> volume;

  /// Of a model with these plans. Its other fields are filled in as for the patch's slices.
  static ModelInfo for_volumes(VolumePlans plans);

  /// By `validation_items`.
  bool was_validated_on(const std::string& name) const;

  OutputSpec output() const { return output_of(task); }
  int64_t outputs() const {
    return output().is_image() ? normalization.bands() : std::ssize(classes);
  }
  /// Of a predicted mask.
  int64_t mask_channels() const { return output().is_multilabel() ? outputs() : 1; }
  DecisionRule decision_rule(float threshold = 0) const {
    return {output().decode, background_of(classes), threshold};
  }
  Network::Options network() const {
    return {own_network || volume ? Architecture{architecture} : architecture_named(architecture),
            normalization.bands(),
            outputs(),
            task,
            decoder,
            scale > 1,
            own_network,
            members,
            volume};
  }
  bool operator==(const ModelInfo&) const = default;
};

/// Stands for an item's name in a model, which may be given to people who should not learn that.
constexpr uint64_t name_hash(std::string_view name) { return Random(0).fork(name).bits(0); }

/// The longest side that a network may work at. It keeps every size in bytes far below 2^63.
inline constexpr int64_t kMaxSide = 100'000;

inline constexpr int64_t kMaxMembers = 100;

/// `epoch` counts those that the weights have finished.
Metadata to_metadata(const ModelInfo& info, int64_t epoch);

/// Nothing if the file is missing, damaged, or does not say.
std::optional<int64_t> epoch_of(const std::filesystem::path& path);

/// Throws InputError if the file is not a model, or is of a later format. `own` is the network
/// that the program defines, if any.
ModelInfo read_model_info(const SafetensorsReader& file, const OwnNetwork& own = {});

void save_model(const std::filesystem::path& path, const ParameterStore& store,
                const ModelInfo& info, int64_t epoch, const ReadStored& read = read_from_device);

}  // namespace unet
