#pragma once

#include "data/image/raster.h"
#include "data/load/staged_batch.h"
#include "nn/weights/model_file.h"

namespace unet {

/// The colours of the outlines, which stay apart for the colour-blind.
inline constexpr data::Colour kTrueOutline{0, 230, 255};
inline constexpr data::Colour kPredictedOutline{255, 160, 0};
inline constexpr data::Colour kSharedOutline{255, 255, 255};

/// The part of one image where its mask is most wrong, enlarged, with the outlines of the truth and
/// of the prediction over it. Where ranks divide the image, it is collective.
data::Raster close_up(const data::Batch& batch, const Tensor& logits, const ModelInfo& model);

}  // namespace unet
