#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// What a rank asks of all, 0 or 1 each; summed, how many ask.
struct ControlFlags {
  double stop = 0;
  double save = 0;

  static constexpr Shape kShape{1, 1, 1, 2};
};

/// What the ranks agree on in each step, by summing their records. It lies in device memory as
/// fp64.
struct StepStatus {
  double loss = 0;
  double bad_gradients = 0;  ///< How many are infinite or NaN.
  ControlFlags flags;
  double loss_scale = 0;  ///< Not summed: the scale for the next step, filled in last.

  static constexpr Shape kShape{1, 1, 1, 5};

  /// False if the step must change no weight. (x · 0 is 0 only for a finite x.)
  constexpr bool usable() const { return bad_gradients == 0 && loss * 0 == 0; }
};

/// Writes this rank's record. loss: fp32 [1]; gradients: fp32; flags: ControlFlags.
void gather_status(Stream& stream, ConstView loss, ConstView gradients, ConstView flags,
                   View status);

inline constexpr float kInitialLossScale = 65536;
inline constexpr int64_t kGrowthInterval = 2000;

/// Halves the scale after an unusable step, and doubles it after kGrowthInterval usable ones in
/// a row. scale: fp32 [1]; clean_steps: I64 [1].
void adapt_loss_scale(Stream& stream, View status, View scale, View clean_steps);

}  // namespace unet::kernels
