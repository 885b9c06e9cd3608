#pragma once

#include <nlohmann/json_fwd.hpp>

#include <vector>

#include "data/dataset.h"

namespace unet::data {

/// What a scan has filled in, for another rank's data set of the same files.
struct ScanResult {
  struct Item {
    Extent extent;
    bool wide_image = false;
    bool wide_target = false;
  };

  DatasetStats stats;
  std::vector<Item> items;

  static ScanResult of(const Dataset& dataset);
  void apply_to(Dataset& dataset) const;
};

void to_json(nlohmann::json& packed, const ScanResult& result);
void from_json(const nlohmann::json& packed, ScanResult& result);

}  // namespace unet::data
