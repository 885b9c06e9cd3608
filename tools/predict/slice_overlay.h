#pragma once

#include "core/volume/volume.h"
#include "data/image/raster.h"

namespace unet::tools {

/// A sheet of slices in RGB, with the labels over the image: a row for each of the three planes,
/// spread through the labelled part. Millimetres have one length along every axis.
data::Raster slice_overlay(const Volume<float>& image, const LabelVolume& labels,
                           const Spacing& spacing);

}  // namespace unet::tools
