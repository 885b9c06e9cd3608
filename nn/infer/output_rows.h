#pragma once

#include <cstdint>
#include <functional>
#include <vector>
#include "core/image/decision.h"
#include "core/tensor.h"
#include "kernels/argmax.h"
#include "nn/infer/transfer.h"

namespace unet {

/// Some whole rows of one image's prediction, at the image's own size, still on the device. Reading
/// them waits for it.
struct OutputRows {
  int64_t top = 0;
  Extent extent;
  Tensor logits;
  kernels::Stretch stretch;  ///< From the logits to these rows.
  Tensor normalization;      ///< Of a restored image.

  /// One channel of classes; or where those may overlap, a channel of 0 and 255 for each.
  Tensor labels_on_device(const DecisionRule& rule = {}) const;
  Tensor probabilities_on_device(Decode decode = Decode::kArgmax) const;

  /// A restored image, as levels that go up to 255 in U8 and to 65535 in U16.
  void deliver_levels(const Samples& to) const;

  /// H × W, or H × W × C.
  std::vector<uint8_t> labels(const DecisionRule& rule = {}) const {
    return labels_on_device(rule).read<uint8_t>();
  }
  /// H × W × layers.
  std::vector<Decision> decisions(const DecisionRule& rule) const;
  /// C × H × W.
  std::vector<float> probabilities(Decode decode = Decode::kArgmax) const;
};

/// Takes an image's rows from the top. Their logits last only through the call.
using RowSink = std::function<void(const OutputRows&)>;

/// How many rows to give at a time, so that memory does not grow with the image's height.
int64_t rows_at_once(int64_t width, int64_t classes);

/// Stretches one image's logits over `window`, which covers `image`, and gives the image's rows.
void stretch_into_rows(const Tensor& logits, const Rect& window, Extent image, const RowSink& sink);

/// One image as C × H × W floats.
std::vector<float> channels_first(const Tensor& image);

}  // namespace unet
