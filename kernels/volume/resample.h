// Volumes of the host to another size, through a device, a slab at a time. Along `nearest_axis`,
// unless that is −1, the nearest slice is taken.
#pragma once

#include "core/context.h"
#include "core/volume/volume.h"

namespace unet::kernels {

struct ValueRange {
  float min = 0;
  float max = 0;
};

/// The slices of the whole input and of the whole output at which a slab begins.
struct SlabStarts {
  int64_t in = 0;
  int64_t out = 0;
};

/// By a cubic spline, clipped to the input's range; with a nearest axis, to that of each slice.
Volume<float> resample_image(Context& context, const Volume<float>& image, const Index3& size,
                             int nearest_axis);

/// Each voxel gets the label whose linearly resampled indicator is the largest.
LabelVolume resample_labels(Context& context, const LabelVolume& labels, const Index3& size,
                            int nearest_axis);

}  // namespace unet::kernels
