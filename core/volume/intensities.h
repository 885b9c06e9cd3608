#pragma once

#include "core/volume/plans.h"

namespace unet {

/// Normalises one channel of a cropped scan in place, as its plan says. `inside` is read only with
/// `plan.use_mask`. Throws InputError if a value is not finite, or does not suit the scheme.
void normalize_intensities(Volume<float>& channel, const ChannelPlan& plan,
                           const Volume<uint8_t>& inside);

}  // namespace unet
