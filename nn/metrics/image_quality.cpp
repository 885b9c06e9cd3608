#include "nn/metrics/image_quality.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace unet {

ImageQuality ImageQuality::of(std::span<const double> sums) {
  const auto row = [&](size_t index) {
    const std::span<const double> bands = sums.subspan(index * sums.size() / 4, sums.size() / 4);
    return std::accumulate(bands.begin(), bands.end(), 0.0);
  };
  return {row(0), row(1), row(2), row(3)};
}

ImageQuality& ImageQuality::operator+=(const ImageQuality& other) {
  squared_error += other.squared_error;
  values += other.values;
  ssim_sum += other.ssim_sum;
  windows += other.windows;
  return *this;
}

double ImageQuality::psnr() const {
  return -10 * std::log10(std::max(squared_error / values, 1e-10));
}

}  // namespace unet
