#pragma once

#include <cstdint>
#include <optional>

namespace unet {

/// How the samples of a set's images become levels from 0 to 1. One serves the whole set.
struct ImageFormat {
  struct Range {
    double min = 0;
    double max = 0;

    bool operator==(const Range&) const = default;
  };

  int64_t bands = 3;            ///< The first so many are kept. If they are 3, grey fills them.
  bool all_bands = false;       ///< No file may have more.
  int bits = 16;                ///< 16-bit samples are divided by 2^bits − 1.
  std::optional<Range> floats;  ///< What floating-point samples are scaled from.

  bool operator==(const ImageFormat&) const = default;
};

}  // namespace unet
