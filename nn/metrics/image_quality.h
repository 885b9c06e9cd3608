#pragma once

#include <span>

namespace unet {

/// How close an image is to its target, as sums that its parts add up to. Levels go from 0 to 1.
struct ImageQuality {
  double squared_error = 0;
  double values = 0;
  double ssim_sum = 0;
  double windows = 0;

  /// Of what kernels::image_quality() gives.
  static ImageQuality of(std::span<const double> sums);
  ImageQuality& operator+=(const ImageQuality& other);

  /// In decibels; at most 100, so that one perfect image does not make a mean infinite.
  double psnr() const;
  /// NaN for an image that is smaller than the window.
  double ssim() const { return ssim_sum / windows; }
};

}  // namespace unet
