#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// The side of SSIM's window.
inline constexpr int64_t kSsimWindow = 7;

/// Undoes the normalisation, clips, and rounds to multiples of 1 / `max`, as a file would hold
/// them. levels: fp32.
void to_levels(Stream& stream, ConstView x, ConstView normalization, float max, View levels);

/// For each band, in fp64: the squared errors and their count, and the SSIMs and theirs.
constexpr Shape image_quality_shape(int64_t bands) { return Shape::matrix(4, padded(bands)); }

/// Sums over the pixels of `part` of two images of fp32 levels. SSIM is scikit-image's by default:
/// a uniform window, sample variances, and only where the window lies within the image.
void image_quality(Stream& stream, ConstView a, ConstView b, const Rect& part, View sums);

}  // namespace unet::kernels
