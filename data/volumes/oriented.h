#pragma once

#include "core/volume/orientation.h"
#include "core/volume/plans.h"
#include "data/volumes/volume_file.h"

namespace unet::data {

/// How the voxels of that file are to be turned for those plans.
inline Orientation orientation_for(const VolumePlans& plans, const VolumeHeader& header) {
  return plans.reorients && header.placement ? Orientation::to_ras(header.placement->axes)
                                             : Orientation();
}

}  // namespace unet::data
