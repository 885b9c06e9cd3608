#pragma once

#include "nn/layers/conv.h"

namespace unet {

/// The options of fastai's `unet_learner`.
struct DecoderOptions {
  Norm norm = Norm::kNone;
  bool blur = false;  ///< Smooths the checkerboard that pixel shuffle can leave.
  bool self_attention = false;

  bool operator==(const DecoderOptions&) const = default;
};

}  // namespace unet
