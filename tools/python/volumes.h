#pragma once

#include <nanobind/ndarray.h>

#include <filesystem>
#include <functional>
#include <vector>

#include "nn/volume/volume_predictor.h"

namespace unet {

/// C × D × H × W, with any strides.
using VoxelArray = nanobind::ndarray<const float, nanobind::ndim<4>, nanobind::device::cpu>;
using LabelArray = nanobind::ndarray<nanobind::numpy, uint8_t>;

// These are called without the GIL, and take it after each window to heed Ctrl-C.
LabelVolume labels_of(VolumePredictor& predictor, const VoxelArray& voxels, const Spacing& spacing);
/// Of one case's files, in the order of its channels.
LabelVolume labels_of(VolumePredictor& predictor, const std::vector<std::filesystem::path>& files);

/// Runs `predict` without the GIL, and hands its result to NumPy.
LabelArray label_array(const std::function<LabelVolume()>& predict);

}  // namespace unet
