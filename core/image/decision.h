#pragma once

#include <cstdint>

#include "core/image/task.h"

namespace unet {

/// How logits become a mask.
struct DecisionRule {
  Decode decode = Decode::kArgmax;
  uint8_t background = 0;  ///< Its class. Classes that overlap have none.
  /// The least probability at which a pixel is not background. At 0, the likelier of the two wins.
  float threshold = 0;

  /// Classes that may overlap are decided one by one, each in a layer of its own.
  constexpr int64_t layers(int64_t classes) const {
    return decode == Decode::kSigmoid ? classes : 1;
  }
};

/// What is decided for one pixel of one layer.
struct alignas(4) Decision {
  enum State : uint8_t { kBackground, kNoData, kBoundary, kInside };
  static constexpr float kCertain = 65535;

  uint8_t label = 0;  ///< The likeliest class that is neither the background nor the boundary.
  State state = kBackground;
  uint16_t probability = 0;  ///< Of that class or the boundary, up to kCertain.

  constexpr bool is_object() const { return state >= kBoundary; }
};

}  // namespace unet
