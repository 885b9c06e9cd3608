// Finds a data set's scans and masks, and pairs them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/notice.h"
#include "data/dataset.h"
#include "data/volumes/cases.h"
#include "data/volumes/dataset_file.h"

namespace unet::data {

struct PairedCases {
  std::vector<VolumeCase> train;  ///< There is at least one.
  std::vector<VolumeCase> valid;  ///< A fixed validation set.
  std::vector<std::string> notes;
  std::vector<std::string> faults;  ///< One for each case that is left out.
};

/// The cases that `file` lists, or else those in the folders. It opens no volume.
PairedCases pair_cases(const DataOptions& options, const std::optional<DatasetFile>& file,
                       const Notice& warn);

}  // namespace unet::data
