#pragma once

#include "nn/layers/conv.h"

namespace unet {

enum class DecoderKind : uint8_t { kFastai, kSmp };

template <>
inline constexpr std::array kNames<DecoderKind>{"fastai", "smp"};

/// Whose U-Net it is, and the options of fastai's `unet_learner`.
struct DecoderOptions {
  Norm norm = Norm::kNone;
  bool blur = false;  ///< Smooths the checkerboard that pixel shuffle can leave.
  bool self_attention = false;
  DecoderKind kind = DecoderKind::kFastai;

  bool operator==(const DecoderOptions&) const = default;
};

}  // namespace unet
