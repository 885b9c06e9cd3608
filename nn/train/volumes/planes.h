#pragma once

#include <vector>

#include "core/tensor.h"
#include "core/volume/plans.h"
#include "data/image/raster.h"

namespace unet {

/// Pictures of one patch, all of one size and to scale. For a slice across each axis, or in 2-D for
/// the one: the first channel, and that with the truth and with the prediction painted over it.
/// The tensors may be slabs; it is then collective. Waits for the device.
std::vector<data::Raster> draw_planes(const VolumePlans& plans, const Tensor& image,
                                      const Tensor& labels, const Tensor& logits);

}  // namespace unet
