#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>
#include "data/dataset.h"
#include "nn/weights/model_file.h"

namespace unet::tools {

enum class Split : uint8_t { kValid, kTrain, kAll };

struct EvalItems {
  std::vector<data::Item> items;    ///< Their labels are the model's.
  std::vector<std::string> faults;  ///< Of pairing.
  MaskReading reading;
  bool makes_inputs = false;
};

/// The items of a data set that belong to one part of the run that made `model`, which was read
/// from `file`. Throws InputError if there are none.
EvalItems find_eval_items(const data::DataOptions& data, Split split, const ModelInfo& model,
                          const std::filesystem::path& file);

}  // namespace unet::tools
