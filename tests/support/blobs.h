#pragma once

#include <filesystem>
#include <string>

#include "core/volume/volume.h"

namespace unet::test {

struct BlobOptions {
  int count = 6;
  Index3 size{12, 8, 8};
  int channels = 1;
  /// The entries of dataset.json that name the labels 1 and 2.
  std::string labels = R"("labels": {"background": 0, "organ": 1, "core": 2})";
  bool ignores = false;  ///< Each mask's first slice is the label 3.
  uint64_t seed = 0;
};

/// A data set in nnU-Net's layout: case_0, case_1 and so on, each a noisy ellipsoid with a brighter
/// core.
void write_blobs(const std::filesystem::path& folder, const BlobOptions& options = {});

}  // namespace unet::test
