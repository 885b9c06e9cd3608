#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/image/image_format.h"
#include "data/image/raster.h"

namespace unet::data {

/// Whether programs are known to write this value where there is no data, as they do −9999.
bool is_usual_fill(float value);

/// Tells which of one file's samples are no data.
class NoData {
 public:
  NoData(const RasterInfo& file, const ImageFormat& format);

  bool is_possible() const { return floats_ || !values_.empty(); }

  bool operator()(float sample) const {
    return !std::isfinite(sample) || std::ranges::count(values_, sample) > 0 ||
           (std::abs(sample) > far_ && is_usual_fill(sample));
  }

 private:
  bool floats_;
  std::vector<float> values_;
  float far_ = INFINITY;  // A usual fill beyond this is one, though training never met it.
};

/// A byte for each pixel: 1 where all the kept bands are no data. Null if the file can have none.
Rows no_data_pixels(Rows samples, const ImageFormat& format);

}  // namespace unet::data
