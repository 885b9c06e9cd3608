#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "core/image/image_format.h"
#include "data/image/raster.h"

namespace unet::data {

/// Some samples: how many, and from where to where.
struct SampleRange {
  int64_t count = 0;
  float min = std::numeric_limits<float>::infinity();
  float max = -std::numeric_limits<float>::infinity();

  void add(const SampleRange& other);
};

/// The samples of some files that are not marked as no data, in four bins an octave. That shows
/// what lies far from all else, and adds up over files.
struct SampleHistogram {
  using Bins = std::map<int, SampleRange>;  ///< In rising order. None is empty.

  std::vector<Bins> bands;

  /// Of the format's bands. Its scales and fills do not matter.
  static SampleHistogram of(RowReader& samples, const ImageFormat& format);
  void add(const SampleHistogram& other);
  /// Only the two outermost bins at either end of each band.
  SampleHistogram extremes() const;
  /// Whether a bin starts or ends with that sample.
  bool has(float sample) const;

  std::string serialize() const;
  static SampleHistogram parse(const std::string& bytes);
};

}  // namespace unet::data
