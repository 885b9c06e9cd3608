// The dataset.json of nnU-Net or of the Medical Segmentation Decathlon.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/json.h"
#include "core/volume/plans.h"
#include "data/volumes/cases.h"

namespace unet::data {

inline constexpr int64_t kMaxVolumeJsonBytes = int64_t{1} << 26;

/// Throws InputError with the file's name.
OrderedJson read_json_file(const std::filesystem::path& path);

struct DatasetFile {
  std::vector<std::string> channel_names;
  VolumeLabels labels;
  std::string file_ending;           ///< Empty if it does not say.
  std::optional<int64_t> count;      ///< `numTraining`.
  std::vector<VolumeCase> training;  ///< Empty if it leaves that to the folders.
  std::vector<VolumeCase> validation;
  bool reorients = false;  ///< It asks nnU-Net to turn every scan to one orientation.
};

/// Throws InputError with the file's name.
DatasetFile read_dataset_file(const std::filesystem::path& path);

}  // namespace unet::data
