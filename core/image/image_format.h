#pragma once

#include <cstdint>
#include <optional>
#include <vector>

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
  /// Where the bands' ranges are very unlike, these take the place of those two, band by band.
  std::vector<int> band_bits;
  std::vector<Range> band_floats;
  std::vector<float> fills;      ///< Samples that mean no data, though no file says so.
  bool pages_are_bands = false;  ///< A TIFF's pages, even if it does not call them channels.

  int bits_of(int64_t band) const { return band_bits.empty() ? bits : band_bits[band]; }
  Range floats_of(int64_t band) const {
    return band_floats.empty() ? floats.value() : band_floats[band];
  }

  bool operator==(const ImageFormat&) const = default;
};

}  // namespace unet
