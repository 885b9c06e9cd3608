// nnU-Net's way from a scan to what the network sees, which training and prediction share.
#pragma once

#include "core/context.h"
#include "core/volume/plans.h"

namespace unet {

/// How a scan's grid and the network's are related.
struct ScanGeometry {
  Index3 original{};  ///< The scan's size.
  Box crop;           ///< Of the scan, in its own order of axes.
  // In the plans' order of axes:
  Index3 cropped{};
  Index3 resampled{};
  int nearest_axis = -1;       ///< One so coarse that it is resampled by nearest neighbour; or -1.
  int nearest_axis_back = -1;  ///< The same, on the way from the network's grid to the scan's.

  static ScanGeometry of(const Index3& size, const Spacing& spacing, const Box& crop,
                         const VolumePlans& plans);
};

struct PreparedScan {
  ScanGeometry geometry;
  std::vector<Volume<float>> channels;  ///< Of the size `geometry.resampled`.
  LabelVolume labels;                   ///< The same, with kOutsideLabel; empty if none were given.
};

/// Transposes, crops, normalises, and resamples on the context's device, a slab at a time. Throws
/// InputError if the channels or the spacing do not suit the plans, or a value is not finite.
PreparedScan prepare_scan(Context& context, const VolumePlans& plans, Scan scan,
                          LabelVolume labels = {});

}  // namespace unet
