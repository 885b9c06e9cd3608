#pragma once

#include <cstdint>

#include "core/volume/volume.h"

namespace unet {

/// The box around the voxels where any channel is nonzero; all of the scan if there are none.
Box nonzero_box(const Scan& scan);

/// 1 at those voxels and in the holes that they enclose, and 0 elsewhere.
Volume<uint8_t> nonzero_mask(const Scan& scan);

/// That part of a volume, with its axes then put in that order. T is float or uint8_t.
template <class T>
Volume<T> cropped(Volume<T> volume, const Box& box, const Index3& order = {0, 1, 2});

}  // namespace unet
